"""The model hash: SHA-256 of a canonical text of the typed graph.

The text is frozen for format 1, and docs/hash.md defines it. So this module has its own
order of the nodes, which no change to a target or to the optimiser can move.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from codegen.dims import BATCH, Dim
from codegen.dims import formula as formulas
from codegen.dims.pending import Pending
from codegen.graph.nodes import COPY, INPUT, PREV, Graph, Node
from codegen.graph.order import post_order
from codegen.graph.values import Lazy, force
from codegen.graph.weights import named_weights
from codegen.layers.initializers import Initializer
from codegen.layers.kinds import NewDim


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
    writer, nodes = _Writer(), _in_canonical_order(graph)
    for node in nodes:
        writer.add(node)
    for node in nodes:
        writer.close(node)
    choices = {
        name: loop.choice for name, loop in graph.searches.items() if loop.choice
    }
    groups = {"output": graph.outputs, "loss": graph.losses, "search": choices}
    results = [
        f"{kind} {name} = {writer.names[node]} : {node.type.dtype}"
        for kind, group in groups.items()
        for name, node in sorted(group.items())
    ]
    text = "\n".join(["netgen 1", *writer.lines, *results, ""])
    return CanonicalForm(text, _number_streams(nodes))


def _in_canonical_order(graph: Graph) -> list[Node]:
    pending = [*(graph.inputs[name] for name in sorted(graph.inputs)), *graph.roots]

    def before(node: Node) -> list[Node]:
        if node.type.constant is not None:
            return []
        if later := _forward_edge(node):
            pending.append(later)
        region = node.leaves if _is_exit(node) else node.region
        control = [region.control] if region else []
        operands = [node.inputs[index] for index in _operands(node).values()]
        return [*control, *operands, *_length_sources(node)]

    return list(post_order(pending, before))


def _is_loop(node: Node) -> bool:
    return node.leaves is not None and node is node.leaves.control


def _is_exit(node: Node) -> bool:
    return node.leaves is not None and node is not node.leaves.control


def _forward_edge(node: Node) -> Node | None:
    """A state's next value, or a loop's end."""
    return node.leaves.end if node.leaves and _is_loop(node) else node.back


def _operands(node: Node) -> dict[str, int]:
    """The place of each input: those of `from` by number, then the others by name."""
    count = len(node.inputs) - len(node.slots)
    return {str(i): i for i in range(count)} | dict(sorted(node.slots.items()))


def _length_sources(node: Node) -> Iterator[Node]:
    """The `x` of each `dim_of(x)` that brings lengths which only running can find."""
    lazy = [v for _, v in sorted(node.given.items()) if isinstance(v, Lazy)]
    for value in lazy:
        known = {dim for source in node.inputs for dim in source.type.dims}
        if any(d.is_computed and d not in known for d in _dims_in(force(value))):
            yield from value.nodes


def _dims_in(value: Any) -> Iterator[Dim]:
    if isinstance(value, Dim):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _dims_in(item)


def _number_streams(nodes: list[Node]) -> dict[Node, int]:
    """In canonical order, but with a loop's or a branch's nodes where it is first read."""
    places = {node: place for place, node in enumerate(nodes)}
    read_at: dict[Node, int] = {}
    for node in nodes:
        if node.leaves and _is_exit(node):
            read_at.setdefault(node.leaves.control, places[node])

    def key(node: Node) -> list[tuple[int, bool]]:
        regions = list(node.region.outwards()) if node.region else []
        return [
            (read_at.get(r.control, len(nodes) + places[r.control]), not r.side)
            for r in reversed(regions)
        ] + [(places[node], False)]

    random = sorted((node for node in nodes if node.is_random), key=key)
    return {node: number for number, node in enumerate(random)}


class _Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[Node, str] = {}
        self._line_of: dict[object, int] = {}
        # For each length, the line and the axis at which it first appears.
        self._lengths: dict[str, tuple[int, int]] = {}
        self._seen: set[Dim] = {BATCH}
        self._closed: set[str] = set()

    def add(self, node: Node) -> None:
        if node.type.constant is not None:
            self.names[node] = _literal(node.type.constant)
            return
        if node.op is COPY:
            self.names[node] = self.names[node.inputs[0]]
            return
        meaning = self._meaning(node)
        line = self._line_of.setdefault((meaning, _identity(node)), len(self.lines))
        if line == len(self.lines):
            self.lines.append(f"%{line} = {meaning}")
        self.names[node] = f"%{line}"
        dims = [node.leaves.dim] if node.leaves and _is_loop(node) else node.type.dims
        for axis, dim in enumerate(dims):
            if not dim.is_static and dim not in self._seen:
                self._seen.add(dim)
                for atom in formulas.leaves(dim.formula):
                    self._lengths.setdefault(atom[1], (line, axis))

    def close(self, node: Node) -> None:
        later = _forward_edge(node)
        if later is not None and self.names[node] not in self._closed:
            self._closed.add(self.names[node])
            kind = "end" if _is_loop(node) else "next"
            self.lines.append(f"{kind} {self.names[node]} = {self.names[later]}")

    def _meaning(self, node: Node) -> str:
        parts = [_literal(node.name)] if node.op is INPUT else self._arguments(node)
        words = [f"{node.class_name}({', '.join(parts)})"]
        pairings = tuple(node.facts.pairings)
        if any(pairing != tuple(range(len(pairing))) for pairing in pairings):
            words += ["pairs", _literal(pairings)]
        words += _weights(node)
        if node.leaves and _is_exit(node):
            words += ["of", self.names[node.leaves.control]]
        if node.region:
            side = "in" if node.region.side else "else"
            words += [side, self.names[node.region.control]]
        return " ".join([*words, ":", self._type(node)])

    def _arguments(self, node: Node) -> list[str]:
        assert node.op is not None
        parts = [
            ("" if key.isdecimal() else f"{key}=") + self.names[node.inputs[index]]
            for key, index in _operands(node).items()
        ]
        defaults = node.op.defaults
        options = {} if node.op is PREV else node.options | node.facts.hashed
        for name, value in sorted(options.items()):
            is_default = name in defaults and value == defaults[name]
            # `bias: false` leaves `bias_init` no weight to initialise.
            is_idle = options.get(name.removesuffix("_init")) is False
            if not is_default and not (is_idle and isinstance(value, Initializer)):
                parts.append(f"{name}={self._option(node, name, value)}")
        return parts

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
            for key, index in _operands(node).items():
                dims = node.facts.inputs[index].dims
                if value in dims:
                    return f"@{key}.{dims.index(value)}"
        return self._dim(value)

    def _type(self, node: Node) -> str:
        """Elsewhere than in an input or a state, lengths follow from the operation."""
        x = node.type
        write = self._dim if node.op is INPUT or node.op is PREV else _outline
        text = f"{x.dtype} [{', '.join(map(write, x.dims))}]"
        return f"{text} sparse {x.sparse.size}" if x.sparse else text

    def _dim(self, dim: Dim) -> str:
        if dim.is_static or dim == BATCH:
            return _outline(dim)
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


def _identity(node: Node) -> Node | None:
    """What keeps a node apart from another one with the same line."""
    keeps_statistics = any(not weight.trainable for weight in node.facts.weights)
    if node.is_random or keeps_statistics or _is_loop(node):
        return node
    return node.back.original() if node.back else None


def _weights(node: Node) -> list[str]:
    words = []
    for path, weight, trains in sorted(named_weights(node), key=lambda w: w[0]):
        is_statistic = not weight.trainable and not node.frozen
        kind = "weight" if trains else "statistic" if is_statistic else "frozen"
        words += [kind, path, _literal(weight.shape)]
    return [*words, "transposed"] if node.tied else words


def _outline(dim: Dim) -> str:
    return str(dim.size) if dim.is_static else "?" if dim.is_dynamic else "batch"


def _literal(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.17g}"
    return value.text if isinstance(value, Pending) else json.dumps(value)
