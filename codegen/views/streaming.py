"""What a stream costs: how far each layer looks, and what the state holds."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from codegen.dims import TensorType
from codegen.ir.hashing import canonical_form
from codegen.ir.nodes import PREV, Graph, Node, Path, Region
from codegen.planning.program import Program
from codegen.planning.searches import RECORD
from codegen.planning.streaming.paces import CARRY, COLLECT, DELAY, FOLD, WINDOWS
from codegen.planning.streaming.plan import SEARCH, plan_stream


class Span(NamedTuple):
    """In input frames, around the place of a frame. Both may be infinite."""

    ahead: float
    history: float

    def as_json(self) -> dict[str, int | None]:
        ahead, history = (int(x) if math.isfinite(x) else None for x in self)
        return {"look_ahead": ahead, "history": history}

    def texts(self) -> list[str]:
        return [f"{x:,}" if math.isfinite(x) else "all" for x in self]


def widest(spans: Iterable[Span | None]) -> Span | None:
    known = [span for span in spans if span]
    if not known:
        return None
    return Span(max(x.ahead for x in known), max(x.history for x in known))


class StreamFacts:
    """Of one stream.

    Attributes:
        spans: By the path of each layer that has frames.
        values: How many a row's state holds without a beam, apart from what grows.
        growing: The keys that grow, each with its axis.
    """

    def __init__(self, graph: Graph, dim: str) -> None:
        plan = plan_stream(graph, canonical_form(graph).values, dim)
        self.dim, self.values = dim, 0
        self.spans: dict[Path, Span] = {}
        self.growing: dict[str, int] = {}
        for name, walk in plan.walks.items():
            for node, pace in walk.paces.items():
                earliest = walk.earliest[node]
                history = earliest.furthest_back() if earliest else math.inf
                span = Span(pace.latest.furthest_ahead(), history)
                if pace.origin != plan.axis.dim:  # labels may be any distance apart
                    span = Span(*(math.inf if labels else 0 for labels in span))
                if node.is_result and (pace.origin == plan.axis.dim or any(span)):
                    self.spans[node.layer] = span
            values = sum(self._kept(walk.program, node) for node in walk.program.nodes)
            self.values += values * (name != SEARCH)
        self.whole = widest(self.spans.values()) or Span(0, 0)

    def as_json(self) -> dict[str, Any]:
        state = {"state_values": self.values, "growing": self.growing}
        return {"dim": self.dim, **self.whole.as_json(), **state}

    def lines(self) -> list[str]:
        ahead, history = self.whole.texts()
        frames = "frame" if ahead == "1" else "frames"
        others = (
            "some counters, and what grows" if self.growing else "and some counters"
        )
        lines = [
            f"streamed along {self.dim}: looks {ahead} {frames} ahead, and {history} back",
            f"state: {self.values:,} values for each row, {others}",
        ]
        return lines + [
            f"  {key} grows along axis {n}" for key, n in self.growing.items()
        ]

    def _kept(self, program: Program, node: Node) -> int:
        """Notes what of its state grows, and gives the size of the rest."""
        loop = node.loop if node.loop in program.resumed else None
        if loop is not None:
            return self._kept_in_loop(program, loop, node)
        if node not in program.stream_keys or node.is_structure:
            return 0
        key, options = ".".join(program.stream_keys[node]), node.options
        if node.op is COLLECT:
            self.growing[f"{key}.frames"] = 1
        elif node.op is WINDOWS:
            frames = options["extent"] - 1 + options["held"] + options.get("reflect", 0)
            return int(frames * _width(node.type))
        elif node.op is DELAY:
            return int(options["keep"] * _width(node.type))
        elif node.op in (CARRY, FOLD):
            return _width(node.type) * node.type.is_float
        elif options.get("history", 0) is None:
            self.growing |= {f"{key}.keys": 1, f"{key}.values": 1}
        else:
            return _of_layer(node, options.get("history", 0))
        return 0

    def _kept_in_loop(self, program: Program, loop: Region, node: Node) -> int:
        key, history = (
            ".".join(program.stream_keys[loop.control]),
            program.resumed[loop],
        )
        if node is loop.choice and program.is_search:
            self.growing |= {f"{key}.beam.labels": 2, f"{key}.beam.starts": 3}
            self.growing |= (
                {f"{key}.beam.frames": 2} if node.options["first_frames"] else {}
            )
        elif node.op is RECORD:
            self.growing[f"{key}.beam.{node.options['name']}"] = 2
        elif node.has_state and "heads" in node.options and history is None:
            own = ".".join((key, *node.layer[len(loop.scope.path) :]))
            self.growing |= {f"{own}.keys": -2, f"{own}.values": -2}
        elif node.has_state:
            return _of_layer(node, history or 0)
        return 0


def _width(x: TensorType) -> int:
    return math.prod(dim.size for dim in x.dims if dim.size)


def _of_layer(node: Node, history: int) -> int:
    """The state of a layer that looks back by itself."""
    options, width = node.options, _width(node.type)
    if node.op is PREV or node.class_name in ("cumsum", "gru", "rnn"):
        return width
    rows = width // (node.type.dims[-1].size or 1)
    if node.class_name == "lstm":
        cell = options["cell_dim"]
        return width + (rows * cell.size if cell else width)
    if node.class_name == "conv":
        return int(options["padding"][0][0] * _width(node.facts.inputs[0]))
    shapes = {weight.name: weight.shape for weight in node.facts.weights}
    per_frame = sum(shapes.get(f"{name}.weight", [0])[-1] for name in ("key", "value"))
    return rows * history * per_frame
