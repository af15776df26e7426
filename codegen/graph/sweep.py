"""Graphs of one spec under many params, with names resolved only once."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress

from codegen.diagnostics import Mistake, SpecError
from codegen.graph.building import connect, settle
from codegen.graph.nodes import Graph
from codegen.graph.readings import Readings
from codegen.graph.report import Report
from codegen.spec.collector import collector_paused
from codegen.spec.syntax import Spec

# Enough for a sweep whose inner loop goes through several depths or activations.
_KEPT_GRAPHS = 12


class Sweep:
    """Gives what `build_graph` gives, but each graph holds only until the next call."""

    def __init__(self) -> None:
        self._kept: list[Graph] = []

    @collector_paused()
    def build_graph(self, spec: Spec) -> Graph:
        graph = self._reuse(spec)
        if graph is None:
            report = Report(spec.problems)
            graph = connect(spec, report, Readings(is_recording=True))
            settle(graph, report)
        self._kept = [graph, *self._kept][:_KEPT_GRAPHS]
        return graph

    def _reuse(self, spec: Spec) -> Graph | None:
        """A kept graph with this spec's values. Mistakes are left to a fresh build."""
        syntax = _syntax(spec)
        for graph in [kept for kept in self._kept if _syntax(kept.spec) == syntax]:
            self._kept.remove(graph)
            environment, size = graph.root.environment, len(graph.nodes)
            graph.spec = spec
            environment.redefine(spec.params, spec.dims)
            with suppress(Mistake, SpecError):
                fits = environment.readings.retake()
                if environment.report.count or len(graph.nodes) != size:
                    continue
                if not fits:
                    self._kept.append(graph)
                    continue
                for node in graph.nodes:
                    node.inferred = node.rule = node.tied = None
                settle(graph, environment.report)
                return graph
        return None


def _syntax(spec: Spec) -> Hashable:
    """All of a spec but its values. Parts go by identity, since a file is parsed once."""
    names = tuple(spec.params), tuple(spec.dims)
    return spec.network, tuple(spec.modules.values()), names, len(spec.problems)
