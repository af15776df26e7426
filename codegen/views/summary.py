"""A tree of layers with their classes, dims and numbers of weights."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from codegen.dims import TensorType
from codegen.ir.nodes import Graph, Node
from codegen.ir.weights import named_weights
from codegen.layers.user_code import python_module
from codegen.resolve.options import tuning_option
from codegen.views.layer_tree import SECTIONS, Layer, LayerTree, without_activation
from codegen.views.notation import (
    class_text,
    dim_texts,
    one_line,
    type_text,
    without_indices,
)
from codegen.views.streaming import Span, StreamFacts, widest

_IN_TRAINING = ("weight_noise", "weight_dropout", "layer_drop", "recompute")


@dataclass(frozen=True)
class Row:
    """A layer, or a run of like instances.

    Attributes:
        weights: The number in all its instances. A shared weight counts at its owner.
        span: How far it looks along a stream; of like instances, the furthest.
        instances: How many like instances it stands for. `children` are the first's.
    """

    layer: Layer
    name: str
    class_name: str
    type: TensorType | None
    weights: int
    notes: tuple[str, ...]
    span: Span | None
    instances: int = 1
    children: list[Row] = field(default_factory=list)

    @property
    def likeness(self) -> object:
        sizes = self.type and [dim.size for dim in self.type.dims]
        inside = [(child.name, child.likeness) for child in self.children]
        notes = [without_indices(note) for note in self.notes]
        return self.class_name, sizes, self.weights, notes, inside


class Summary:
    """`depth` is the number of levels to show; None shows all."""

    def __init__(
        self, graph: Graph, depth: int | None = None, stream: str | None = None
    ) -> None:
        self._stream = None if stream is None else StreamFacts(graph, stream)
        self._tree = LayerTree(graph)
        self._counts = _weights_by_layer(self._tree)
        self._depth = depth or math.inf
        self.rows = [self._row(layer) for layer in self._tree.top]
        self.totals = dict.fromkeys(("total", "trainable", "frozen", "statistics"), 0)
        for weight, trains in self._tree.weights.values():
            kind = "frozen" if weight.trainable else "statistics"
            self.totals["trainable" if trains else kind] += weight.size
            self.totals["total"] += weight.size

    def as_json(self) -> dict[str, Any]:
        sections = {
            section: [
                self._record(r, 1) for r in self.rows if r.layer.section == section
            ]
            for section in SECTIONS
        }
        description = self._tree.graph.spec.description
        stream = {"stream": self._stream.as_json()} if self._stream else {}
        return {
            "description": description,
            "weights": self.totals,
            **stream,
            **sections,
        }

    def as_text(self) -> str:
        spans = ("ahead", "history") if self._stream else ()
        table = [("layer", "class", "dims", "weights", *spans, "")]
        for section, rows in groupby(self.rows, lambda row: row.layer.section):
            table.append((section, *[""] * (len(table[0]) - 1)))
            table += self._cells(list(rows), "", 1)
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join(
                [
                    *map(str.ljust, cells[:3], widths),
                    *map(str.rjust, cells[3:-1], widths[3:]),
                    cells[-1],
                ]
            ).rstrip()
            for cells in table
        ]
        kinds = [f"{n:,} {k}" for k, n in self.totals.items() if n and k != "total"]
        total = f"{self.totals['total']:,} weights"
        lines += ["", f"{total}: {', '.join(kinds)}" if kinds else total]
        lines += self._stream.lines() if self._stream else []
        description = one_line(self._tree.graph.spec.description)
        return "\n".join([description, ""] * bool(description) + lines) + "\n"

    def _row(self, layer: Layer) -> Row:
        children = [self._row(child) for child in layer.children]
        weights = self._counts[layer] + sum(child.weights for child in children)
        x, class_name = self._tree.result_type(layer), layer.class_name
        if layer.kind == "repeat":
            class_name = children[0].class_name
        elif isinstance(layer.member, Node):
            class_name = class_text(without_activation(layer.member))
        span = widest([self._span(layer), *(child.span for child in children)])
        row = Row(
            layer, layer.path[-1], class_name, x, weights, self._notes(layer), span
        )
        if layer.kind != "repeat":
            return replace(row, children=children)
        runs = [
            _folded(list(run)) for _, run in groupby(children, lambda r: r.likeness)
        ]
        inside = runs[0].children if len(runs) == 1 else runs
        return replace(row, instances=len(children), children=inside)

    def _span(self, layer: Layer) -> Span | None:
        """A loop's or a branch's is that of its results."""
        spans, member = self._stream.spans if self._stream else {}, layer.member
        return spans.get(
            member.layer if isinstance(member, Node) else member.result_path
        )

    def _notes(self, layer: Layer) -> tuple[str, ...]:
        member, notes = layer.member, []
        if owner := self._tree.graph.sharers.get(member):
            notes.append(f"weights of {owner.name}")
        tuning = self._tree.graph.tunings.get(member)
        if member.frozen and not (layer.parent and layer.parent.member.frozen):
            is_adapted = tuning and member in tuning.trained
            notes.append("frozen but for its adapters" if is_adapted else "frozen")
        if tuning and tuning.lora:
            notes.append(f"lora of rank {tuning.lora.rank}")
        if member.spec is not None:
            values = ((name, tuning_option(member, name)) for name in _IN_TRAINING)
            notes += [
                name if value is True else f"{name} {value:g}"
                for name, value in values
                if value and not layer.is_instance
            ]
        if isinstance(member, Node) and member.op is python_module:
            notes.append("weights not counted")
        return tuple(notes)

    def _cells(
        self, rows: list[Row], indent: str, depth: int
    ) -> Iterator[tuple[str, ...]]:
        for row in rows:
            branch, below = ("└ ", "  ") if row is rows[-1] else ("├ ", "│ ")
            spans = row.span.texts() if row.span else ["", ""]
            yield (
                indent + branch + row.name,
                f"{row.instances} × " * (row.instances > 1) + row.class_name,
                (
                    type_text(row.type)
                    if row.type and row.layer.section != "losses"
                    else ""
                ),
                f"{row.weights:,}" if row.weights else "",
                *(spans if self._stream else ()),
                ", ".join(row.notes),
            )
            if depth < self._depth:
                yield from self._cells(row.children, indent + below, depth + 1)

    def _record(self, row: Row, depth: int) -> dict[str, Any]:
        x = None if row.layer.section == "losses" else row.type
        children = row.children if depth < self._depth else []
        return {
            "name": row.name,
            "path": row.layer.name,
            "class": row.class_name,
            "description": row.layer.description,
            "dims": x and dim_texts(x.dims),
            "sizes": x and [dim.size for dim in x.dims],
            "dtype": x and x.dtype,
            "instances": row.instances,
            "weights": row.weights,
            **(row.span.as_json() if row.span else {}),
            "notes": list(row.notes),
            "layers": [self._record(child, depth + 1) for child in children],
        }


def _folded(run: list[Row]) -> Row:
    first, last = run[0], run[-1]
    name = first.name if first is last else f"{first.name}..{last.name}"
    weights = first.weights * len(run)
    return replace(
        _with_widest_spans(run), name=name, weights=weights, instances=len(run)
    )


def _with_widest_spans(run: Sequence[Row]) -> Row:
    columns = zip(*(row.children for row in run), strict=True)
    children = list(map(_with_widest_spans, columns))
    return replace(run[0], span=widest(row.span for row in run), children=children)


def _weights_by_layer(tree: LayerTree) -> Counter[Layer]:
    """Counts each weight once: at its owner, or at its first user if that is unused."""

    def shares(layer: Layer | None) -> bool:
        return layer is not None and (
            layer.member in tree.graph.sharers or shares(layer.parent)
        )

    counts: Counter[Layer] = Counter()
    seen = set()
    for layer in sorted(tree.layer_of.values(), key=shares):
        if isinstance(layer.member, Node):
            for path, weight, _ in named_weights(without_activation(layer.member)):
                if path not in seen:
                    seen.add(path)
                    counts[layer] += weight.size
    return counts
