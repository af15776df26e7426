"""Graphs of one spec under many params, with names resolved only once."""

from __future__ import annotations

from collections.abc import Hashable

from codegen.building import connect, settle
from codegen.diagnostics import Mistake, SpecError
from codegen.infer.cache import SharedRules
from codegen.ir.nodes import Graph
from codegen.ir.report import Report
from codegen.resolve.environment import environment_of
from codegen.resolve.sweep_record import Readings
from codegen.spec.collector import collector_paused
from codegen.spec.syntax import Spec

# Enough for a sweep whose inner loop goes through several depths or activations.
_KEPT_GRAPHS = 12


class Sweep:
    """Gives what `build_graph` gives, but each graph holds only until the next call."""

    def __init__(self) -> None:
        self._kept: dict[Graph, SharedRules] = {}

    @collector_paused()
    def build_graph(self, spec: Spec) -> Graph:
        syntax = _syntax(spec)
        for graph in reversed(list(self._kept)):
            if _syntax(graph.spec) == syntax and self._refit(graph, spec):
                return graph
        report = Report(spec.problems)
        graph = connect(spec, report, Readings(is_recording=True))
        rules = SharedRules(graph)
        settle(graph, report, rules)
        self._kept = dict([*self._kept.items(), (graph, rules)][-_KEPT_GRAPHS:])
        return graph

    def _refit(self, graph: Graph, spec: Spec) -> bool:
        """Gives a kept graph this spec's values. Mistakes are left to a fresh build."""
        rules = self._kept.pop(graph)
        environment, size = environment_of(graph.root), len(graph.nodes)
        shapes = _input_shapes(graph)
        graph.spec = spec
        environment.redefine(spec.params, spec.dims)
        try:
            fits = environment.readings.retake()
            if environment.report.count or len(graph.nodes) != size:
                return False
            # Findings pile up, and those that name a length rely on the inputs' dims.
            if len(rules) > 2 * size or shapes != _input_shapes(graph):
                rules = SharedRules(graph)
            if fits:
                for node in graph.nodes:
                    node.inferred = node.settled = node.tied = node.changes = None
                settle(graph, environment.report, rules)
        except (Mistake, SpecError):
            return False
        self._kept[graph] = rules
        return fits


def _input_shapes(graph: Graph) -> list[object]:
    return [node.given["shape"] for node in graph.inputs.values()]


def _syntax(spec: Spec) -> Hashable:
    """All of a spec but its values. Parts go by identity, since a file is parsed once."""
    names = tuple(spec.params), tuple(spec.dims)
    return spec.network, tuple(spec.modules.values()), names, len(spec.problems)
