"""The model hash: SHA-256 of a canonical text of the typed graph.

The text is frozen for format 1, and docs/hash.md defines it. So it has its own order of
the nodes, which no change to a target or to the optimiser can move.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from codegen.dims import BATCH, Dim, TensorType
from codegen.dims import formula as formulas
from codegen.ir.canonical_order import (
    Values,
    branchings_to_keep_apart,
    forward_edge,
    in_canonical_order,
    is_exit,
    is_loop,
    number_streams,
    operand_places,
)
from codegen.ir.nodes import COPY, INPUT, PREV, Graph, Node
from codegen.ir.weights import base_weights
from codegen.layers.facts import Facts, WeightChange
from codegen.layers.initializers import Initializer
from codegen.layers.kinds import NewDim

# By whether a weight is trainable, and whether its layer is frozen.
_WEIGHT_KINDS = {
    (True, False): "weight",
    (False, False): "statistic",
    (True, True): "frozen",
    (False, True): "frozen",
}
_BIASES = ("bias", "key_bias", "output_bias")


@dataclass(frozen=True)
class CanonicalForm:
    """A model without its names.

    Attributes:
        values: What the text calls each node. Nodes with one name are one value.
        idle: Nodes that are built, but that no result depends on.
    """

    text: str
    values: Values
    idle: list[Node]

    @property
    def nodes(self) -> list[Node]:
        return list(self.values)

    @cached_property
    def streams(self) -> dict[Node, int]:
        """The number of each random node's stream of random numbers."""
        idle = [node for node in self.idle if node.is_random]
        order = [*number_streams(self.nodes), *idle]
        return {node: number for number, node in enumerate(order)}

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


def canonical_form(graph: Graph) -> CanonicalForm:
    nodes, idle = in_canonical_order(graph)
    writer = _written(nodes, apart=set())
    if apart := branchings_to_keep_apart(writer.names):
        writer = _written(nodes, apart)
    groups = {"output": graph.outputs, "loss": graph.losses, "search": graph.searched}
    results = [
        f"{kind} {name} = {writer.names[node]} : {node.type.dtype}"
        for kind, group in groups.items()
        for name, node in sorted(group.items())
    ]
    text = "\n".join(["netgen 1", *writer.lines, *results, ""])
    return CanonicalForm(text, writer.names, idle)


def _written(nodes: list[Node], apart: set[Node]) -> _Writer:
    writer = _Writer(apart)
    for node in nodes:
        writer.add(node)
    for node in nodes:
        if node.back or node.leaves:
            writer.close(node)
    return writer


class _Form(NamedTuple):
    """What a node's line owes to its facts alone.

    Attributes:
        weights: The name of each, whether it is trainable, and its shape.
        is_unique: It is random, a loop or keeps statistics: an equal line is another.
    """

    name: str
    options: list[str]
    pairs: str
    weights: list[tuple[str, bool, str]]
    type: str
    is_unique: bool


# Like layers share their facts, and so do the jobs of a sweep.
_FORMS: WeakKeyDictionary[Facts, _Form] = WeakKeyDictionary()


class _Writer:
    """`apart` has the control nodes of branchings that get a line each, even if equal."""

    def __init__(self, apart: set[Node]) -> None:
        self._apart = apart
        self.lines: list[str] = []
        self.names: dict[Node, str] = {}
        self._line_of: dict[object, int] = {}
        # For each length, the line and the axis at which it first appears.
        self._lengths: dict[str, tuple[int, int]] = {}
        self._uses_of_lengths = 0
        self._seen: set[Dim] = {BATCH}
        self._closed: set[str] = set()

    def add(self, node: Node) -> None:
        x, facts = node.inferred, node.settled
        assert x is not None and facts is not None
        if x.constant is not None:
            self.names[node] = _literal(x.constant)
            return
        if node.op is COPY:
            self.names[node] = self.names[node.inputs[0]]
            return
        form = _FORMS.get(facts) or self._form(node)
        meaning = self._meaning(node, form)
        is_unique = form.is_unique or node in self._apart
        identity = node if is_unique else node.back and node.back.original()
        count = len(self.lines)
        line = self._line_of.setdefault((meaning, identity), count)
        name = self.names[node] = f"%{line}"
        if line == count:
            self.lines.append(f"{name} = {meaning}")
        if node.leaves and is_loop(node):
            self._note_lengths([node.leaves.dim], line)
        else:
            self._note_lengths(x.dims, line)

    def _note_lengths(self, dims: Sequence[Dim], line: int) -> None:
        for axis, dim in enumerate(dims):
            if dim.size is None and dim not in self._seen:
                self._seen.add(dim)
                for atom in formulas.leaves(dim.formula):
                    self._lengths.setdefault(atom[1], (line, axis))

    def close(self, node: Node) -> None:
        later = forward_edge(node)
        if later is not None and self.names[node] not in self._closed:
            self._closed.add(self.names[node])
            kind = "end" if is_loop(node) else "next"
            self.lines.append(f"{kind} {self.names[node]} = {self.names[later]}")

    def _form(self, node: Node) -> _Form:
        facts, uses = node.facts, self._uses_of_lengths
        form = _Form(
            node.class_name,
            self._options(node),
            _pairs(node),
            sorted((w.name, w.trainable, str(list(w.shape))) for w in facts.weights),
            self._type(node),
            node.is_random
            or is_loop(node)
            or not all(weight.trainable for weight in facts.weights),
        )
        # Lengths go by line numbers, which another job of a sweep may have moved.
        if uses == self._uses_of_lengths:
            _FORMS[facts] = form
        return form

    def _meaning(self, node: Node, form: _Form) -> str:
        names, text = self.names, form.pairs
        if node.slots:
            operands = [
                ("" if key.isdecimal() else f"{key}=") + names[node.inputs[index]]
                for key, index in operand_places(node).items()
            ]
        elif node.op and node.op.is_opaque:
            operands = [_with_dtype(names[source], source) for source in node.inputs]
        else:
            operands = [names[source] for source in node.inputs]
        if node.tied:
            text += _tied_weights(node)
        elif form.weights:
            folder = ".".join(node.weights_path)
            for name, trainable, shape in form.weights:
                text += (
                    f" {_WEIGHT_KINDS[trainable, node.frozen]} {folder}.{name} {shape}"
                )
        if node.changes:
            text += _changes(node.changes)
        if node.leaves and is_exit(node):
            text += f" of {names[node.leaves.control]}"
        if node.region:
            text += (
                f" {'in' if node.region.side else 'else'} {names[node.region.control]}"
            )
        return f"{form.name}({', '.join(operands + form.options)}){text} : {form.type}"

    def _options(self, node: Node) -> list[str]:
        assert node.op is not None
        if node.op is INPUT or node.op is PREV:
            return [_literal(node.name)] if node.op is INPUT else []
        defaults, options = node.op.defaults, {**node.options, **node.facts.hashed}
        changed = [
            n
            for n, value in options.items()
            if n not in defaults or value != defaults[n]
        ]
        return [
            f"{name}={self._option(node, name, options[name])}"
            for name in sorted(changed)
            # `bias: false` leaves `bias_init` no weight to initialise, but for a key's.
            if name != "bias_init" or any(map(options.get, _BIASES))
        ]

    def _option(self, node: Node, name: str, value: Any) -> str:
        if isinstance(value, Initializer):
            options = ", ".join(f"{k}={_literal(v)}" for k, v in value.options)
            return f"{value.name}({options})"
        if isinstance(value, tuple):
            return f"[{', '.join(self._option(node, name, item) for item in value)}]"
        if not isinstance(value, Dim):
            return _literal(value)
        assert node.op is not None
        kind = node.op.options[name].kind if name in node.op.options else None
        if not (value.is_static and isinstance(getattr(kind, "item", kind), NewDim)):
            for key, index in operand_places(node).items():
                dims = node.facts.inputs[index].dims
                if value in dims:
                    return f"@{key}.{dims.index(value)}"
        return self._dim(value)

    def _type(self, node: Node) -> str:
        """Elsewhere than in an input or a state, lengths follow from the operation."""
        is_given = node.op is INPUT or node.op is PREV
        return _type_text(node.type, self._dim if is_given else _outline)

    def _dim(self, dim: Dim) -> str:
        if dim.is_static or dim == BATCH:
            return _outline(dim)
        self._uses_of_lengths += 1
        atoms = formulas.leaves(dim.formula)
        if any(a[0] == "length" and a[1] not in self._lengths for a in atoms):
            return "?"  # this line brings new lengths
        nameless = formulas.substitute(dim.formula, self._leaf)
        text = formulas.to_text(nameless, lambda atom: "%{}.{}".format(*atom[1]))
        if dim.batch is None or dim.batch == BATCH:
            return text
        return f"{text} for {self._dim(dim.batch)}"

    def _leaf(self, atom: formulas.Atom) -> formulas.Formula:
        if atom[0] == "size":
            return formulas.number(atom[2])
        return formulas.of_atom(("length", self._lengths[atom[1]]))


def _with_dtype(name: str, operand: Node) -> str:
    """Elsewhere `2` and `2.0` hash alike, but a user's function can tell them apart."""
    number = operand.type.constant
    return f"{name}.0" if isinstance(number, float) and number.is_integer() else name


def _pairs(node: Node) -> str:
    pairings = node.facts.pairings
    is_plain = all(pairing == tuple(range(len(pairing))) for pairing in pairings)
    return "" if is_plain else f" pairs {_literal(pairings)}"


def _tied_weights(node: Node) -> str:
    text = ""
    for path, weight, trains in sorted(base_weights(node), key=itemgetter(0)):
        text += f" {_WEIGHT_KINDS[True, not trains]} {path} {list(weight.shape)}"
    return f"{text} transposed"


def _changes(changes: Mapping[str, WeightChange]) -> str:
    text = ""
    for path, (adapter, noise, dropout) in sorted(changes.items()):
        if adapter:
            kind = _WEIGHT_KINDS[True, not adapter.trains]
            text += f" lora {kind} {path} {adapter.rank} {_literal(adapter.scale)}"
        text += f" noise {path} {_literal(noise)}" if noise else ""
        text += f" dropout {path} {_literal(dropout)}" if dropout else ""
    return text


def _type_text(x: TensorType, write: Callable[[Dim], str]) -> str:
    text = f"{x.dtype} [{', '.join(map(write, x.dims))}]"
    return f"{text} sparse {x.sparse.size}" if x.sparse else text


def _outline(dim: Dim) -> str:
    return str(dim.size) if dim.is_static else "?" if dim.is_dynamic else "batch"


def _literal(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.17g}"
    is_whole = isinstance(value, int) and not isinstance(value, bool)
    return repr(value) if is_whole else json.dumps(value)
