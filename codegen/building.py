"""Runs passes 1 and 2, and the checks that go with them."""

from __future__ import annotations

from codegen.checks.certain_failures import check_numbers
from codegen.checks.dim_names import check_dim_names
from codegen.checks.interface import check_interface
from codegen.checks.loops import check_loops
from codegen.infer.cache import SharedRules
from codegen.infer.fixed_point import infer
from codegen.infer.initializers import use_torch_initializers
from codegen.infer.weight_changes import change_weights
from codegen.infer.weight_sharing import (
    find_decayed_weights,
    hash_forget_biases_once,
    share_weights,
)
from codegen.ir.nodes import Graph
from codegen.ir.report import Report
from codegen.resolve.call_names import name_calls
from codegen.resolve.cycles import sort_nodes
from codegen.resolve.scopes import resolve
from codegen.resolve.sweep_record import Readings
from codegen.spec.collector import collector_paused
from codegen.spec.syntax import Spec


@collector_paused()
def build_graph(spec: Spec) -> Graph:
    """The typed graph of a spec. Raises `SpecError` with every independent mistake."""
    report = Report(spec.problems)
    graph = connect(spec, report, Readings())
    settle(graph, report, SharedRules(graph))
    return graph


def connect(spec: Spec, report: Report, readings: Readings) -> Graph:
    """Pass 1: the nodes with their edges and options, in dependency order."""
    graph = resolve(spec, report, readings)
    readings.is_recording = False
    name_calls(graph, report)
    sort_nodes(graph, report)
    return graph


def settle(graph: Graph, report: Report, rules: SharedRules) -> None:
    """Pass 2: types and weights. Raises `SpecError` with the mistakes of both passes."""
    infer(graph, report, rules)
    check_loops(graph, report)
    if graph.spec.initializers == "torch":
        use_torch_initializers(graph)
    share_weights(graph, report)
    check_interface(graph, report)
    report.raise_if_any()
    # These need every dim and every weight, so they wait for a sound graph.
    check_dim_names(graph, report)
    change_weights(graph, report)
    find_decayed_weights(graph, report)
    check_numbers(graph, report)
    hash_forget_biases_once(graph)
    report.raise_if_any()
