"""How each dim is written as one of RETURNN's dim tags.

Dims that are equal here must be one tag there. RETURNN keeps the results of arithmetic
on tags, so the same arithmetic gives the same tag wherever it is written. Only a dim
that follows from no other needs one definition, which all its users can see.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from codegen.dims import Dim
from codegen.dims.formula import is_number, leaves, of_atom
from codegen.dims.rounding import READABLE_ROUNDINGS, count_roundings
from codegen.ir.nodes import Node
from codegen.lowering.arithmetic import formula_code
from codegen.pycode.build import infix
from codegen.pycode.tree import Expression
from codegen.returnn.target.net import Call, Code, PathOf


class Tags:
    def __init__(self, dims: Iterable[Dim], nodes: Iterable[Node]) -> None:
        made = [made.dim for node in nodes for made in node.facts.made]
        paths = {dim.path for dim in made}
        declared = [dim for dim in dims if dim.path not in paths]
        self._first: dict[Dim, Dim] = {}
        for dim in sorted((*declared, *made), key=_is_alias):
            self._first.setdefault(dim, dim)
        self._leaves = {d.formula: d for d in self._first if not d.tag}
        # By identity, since equal dims may differ in their arithmetic.
        self._shapes: dict[int, tuple[int, Dim]] = {}
        self._numbers: dict[object, int] = {}

    def is_original(self, dim: Dim) -> bool:
        """Whether defining it a second time would give another tag."""
        return self.arithmetic(dim) is None

    def definition(self, dim: Dim) -> Any:
        path, arithmetic = PathOf(tuple(dim.path.split("."))), self.arithmetic(dim)
        if arithmetic is not None:
            return Call("derived_tag", (path, arithmetic))
        if dim.is_static:
            return Call("FeatureDim", (path, dim.size))
        return Call("SpatialDim", (path,))

    def arithmetic(self, dim: Dim) -> Any:
        """A dim in terms of others, or None if it follows from none."""
        first = self._first.get(dim, dim)
        is_first = first.path == dim.path
        if dim.is_static and not dim.tag and not is_number(dim.formula):
            is_long = count_roundings(dim.formula) > READABLE_ROUNDINGS
            if _is_leaf(dim) or (is_long and dim in self._first):
                return None if is_first else first
            return self._static(dim)
        if not is_first and (dim.is_static or self._shape(first) != self._shape(dim)):
            return first
        if dim.is_static or dim.recipe is None:
            return None
        if dim.recipe[0] == "same":
            return dim.recipe[1][0] if _is_alias(dim) else None
        return _recipe(dim)

    def _shape(self, dim: Dim) -> int:
        """A number for a dim's arithmetic, without the names of the steps."""
        pending, known = [dim], self._shapes
        while pending:
            last = pending[-1]
            if missing := [d for d in _operands(last) if id(d) not in known]:
                pending += missing
                continue
            operands = [known[id(d)][0] for d in _operands(pending.pop())]
            key = (
                (last.recipe[0], *operands)
                if last.recipe and operands
                else last.formula
            )
            number = self._numbers.setdefault(key, len(self._numbers))
            known[id(last)] = (
                operands[0] if operands and _is_alias(last) else number
            ), last
        return known[id(dim)][0]

    def _static(self, dim: Dim) -> Code:
        atoms = list(dict.fromkeys(leaves(dim.formula)))

        def build(*tags: Expression) -> Expression:
            codes = dict(zip(atoms, tags, strict=True))
            return formula_code(dim.formula, codes.__getitem__)

        return Code(build, tuple(self._leaves[of_atom(atom)] for atom in atoms))


def _is_leaf(dim: Dim) -> bool:
    monomial = dim.formula[0][0]
    return bool(monomial) and (
        monomial[0][0][0] == "size" and dim.formula == of_atom(monomial[0][0])
    )


def _is_alias(dim: Dim) -> bool:
    return (
        dim.recipe is not None and dim.recipe[0] == "same" and dim.recipe[1][0] == dim
    )


def _operands(dim: Dim) -> tuple[Dim, ...]:
    return () if dim.recipe is None or dim.is_static else dim.recipe[1]


def _recipe(dim: Dim) -> Any:
    assert dim.recipe is not None
    operator, operands = dim.recipe
    if operator == "clamp":  # RETURNN's lengths stop at zero too
        return _recipe(operands[0])
    values = (x if x.path else x.size if x.is_static else _recipe(x) for x in operands)
    return Code(lambda left, right: infix(left, operator, right), tuple(values))
