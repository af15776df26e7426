"""Passes 1 and 2: from a spec to a typed graph. Nothing here knows a back end."""

from __future__ import annotations

from codegen.graph.calls import name_calls
from codegen.graph.dim_listing import check_dim_names
from codegen.graph.infer import infer
from codegen.graph.interface import check_interface
from codegen.graph.nodes import Graph
from codegen.graph.report import Report
from codegen.graph.resolve import resolve
from codegen.graph.usage import usage_warnings
from codegen.graph.weights import find_decayed_weights, share_weights
from codegen.spec.collector import collector_paused
from codegen.spec.syntax import Spec

__all__ = ["Graph", "build_graph", "usage_warnings"]


@collector_paused()
def build_graph(spec: Spec) -> Graph:
    """The typed graph of a spec. Raises `SpecError` with every independent mistake."""
    report = Report(spec.problems)
    graph = resolve(spec, report)
    name_calls(graph, report)
    infer(graph, report)
    share_weights(graph, report)
    check_interface(graph, report)
    report.raise_if_any()
    # These need every dim and every weight, so they wait for a sound graph.
    check_dim_names(graph, report)
    find_decayed_weights(graph, report)
    report.raise_if_any()
    return graph
