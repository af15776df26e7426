"""The model hash: SHA-256 of a canonical text of the typed graph.

The text is frozen for format 1, and docs/hash.md defines it.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import Any

from codegen.dims import Dim, TensorType
from codegen.dims import formula as formulas
from codegen.graph.nodes import COPY, INPUT, PREV, Graph, Node
from codegen.graph.order import reach, regions_together
from codegen.graph.weights import named_weights
from codegen.layers.initializers import Initializer
from codegen.layers.kinds import NEW_DIM


@dataclass(frozen=True)
class CanonicalForm:
    """A model without its names.

    Attributes:
        streams: The number of each random node's stream of random numbers.
    """

    text: str
    streams: dict[Node, int]

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


def canonical_form(graph: Graph) -> CanonicalForm:
    writer = _Writer()
    inputs = [graph.inputs[name] for name in sorted(graph.inputs)]
    nodes = reach([*inputs, *graph.roots])
    for node in nodes:
        writer.add(node)
    for node in nodes:
        writer.close(node)
    choices = {
        name: loop.choice for name, loop in graph.searches.items() if loop.choice
    }
    for kind, group in (
        ("output", graph.outputs),
        ("loss", graph.losses),
        ("search", choices),
    ):
        for name, node in sorted(group.items()):
            writer.lines.append(
                f"{kind} {name} = {writer.names[node]} {node.type.dtype}"
            )
    random = [node for node in regions_together(nodes) if node.is_random]
    text = "\n".join(["netgen 1", *writer.lines, ""])
    return CanonicalForm(text, {node: number for number, node in enumerate(random)})


class _Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[Node, str] = {}
        self._by_meaning: dict[object, str] = {}
        self._lengths: dict[str, int] = {}
        self._dims: dict[Dim, str] = {}
        self._closed: set[str] = set()

    def add(self, node: Node) -> None:
        if node.type.constant is not None:
            self.names[node] = _number(node.type.constant)
        elif node.op is COPY:
            self.names[node] = self.names[node.inputs[0]]
        else:
            meaning = self._meaning(node)
            # Equal lines are one value, unless each has an identity of its own.
            key: object = meaning
            if node.is_random or (node.leaves and node is node.leaves.control):
                key = node
            elif node.op is PREV and node.back:
                key = (meaning, node.back.original())
            if key not in self._by_meaning:
                self._by_meaning[key] = f"%{len(self.lines)}"
                self.lines.append(f"%{len(self.lines)} = {meaning}")
            self.names[node] = self._by_meaning[key]

    def close(self, node: Node) -> None:
        """Writes the edges that point forwards: a state's next value, a loop's end."""
        loop = node.leaves if node.leaves and node is node.leaves.control else None
        later = loop.end if loop else node.back
        if later is not None and self.names[node] not in self._closed:
            self._closed.add(self.names[node])
            kind = "end" if loop else "next"
            self.lines.append(f"{kind} {self.names[node]} = {self.names[later]}")

    def _meaning(self, node: Node) -> str:
        assert node.op is not None
        rule, names = node.facts, [self.names[source] for source in node.inputs]
        count = len(names) - len(node.slots)
        parts = names[:count] + [
            f"{k}={names[i]}" for k, i in sorted(node.slots.items())
        ]
        if node.op is INPUT:
            parts = [node.name]
        elif node.op is not PREV:
            defaults = node.op.defaults
            for name, value in sorted((rule.options | rule.hashed).items()):
                if name not in defaults or value != defaults[name]:
                    parts.append(f"{name}={self._option(node, name, value)}")
        text = f"{node.op.name}({', '.join(parts)})"
        if rule.pairings:
            text += f" pairs {_nested(tuple(rule.pairings))}"
        for path, weight, trains in named_weights(node):
            text += f" {'weight' if trains else 'fixed'} {path}{_nested(weight.shape)}"
        if node.leaves and node is not node.leaves.control:
            text += f" of {self.names[node.leaves.control]}"
        if node.region:
            side = "in" if node.region.side else "else"
            text += f" {side} {self.names[node.region.control]}"
        return f"{text} : {self._type(node.type)}"

    def _option(self, node: Node, name: str, value: Any) -> str:
        if isinstance(value, Initializer):
            options = ", ".join(f"{k}={_nested(v)}" for k, v in value.options)
            return f"{value.name}({options})"
        if isinstance(value, tuple):
            return f"[{', '.join(self._option(node, name, item) for item in value)}]"
        if not isinstance(value, Dim):
            return _nested(value)
        assert node.op is not None
        kind = node.op.options[name].kind if name in node.op.options else None
        if getattr(kind, "item", kind) is not NEW_DIM:
            for index, view in enumerate(node.facts.inputs):
                if value in view.dims:
                    return f"@{index}.{view.dims.index(value)}"
        return self._dim(value)

    def _type(self, x: TensorType) -> str:
        text = f"{x.dtype} [{', '.join(map(self._dim, x.dims))}]"
        return f"{text} sparse {self._dim(x.sparse)}" if x.sparse else text

    def _dim(self, dim: Dim) -> str:
        if dim.size is not None:
            return str(dim.size)
        if dim not in self._dims:
            nameless = formulas.substitute(dim.formula, self._leaf)
            self._dims[dim] = formulas.to_text(nameless, lambda atom: f"n{atom[1]}")
        return self._dims[dim]

    def _leaf(self, atom: formulas.Atom) -> formulas.Formula:
        if atom[0] == "size":
            return formulas.number(atom[2])
        return formulas.of_atom(
            ("length", self._lengths.setdefault(atom[1], len(self._lengths)))
        )


def _nested(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_nested, value))}]"
    if isinstance(value, str):
        return f"{len(value)}:{value}"
    return "null" if value is None else _number(value)


def _number(value: float) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return (
        str(int(value))
        if isinstance(value, float) and value.is_integer()
        else repr(value)
    )
