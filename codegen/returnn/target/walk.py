"""Turns the graph into nets: one for each scope, with the layers of its nodes."""

from __future__ import annotations

from functools import partial

from codegen.diagnostics import Diagnostic, Mistake, SpecError
from codegen.ir.nodes import MERGE, Graph, Node
from codegen.lowering.table import placed
from codegen.returnn.target.formulas import Formula
from codegen.returnn.target.layers import LOWERERS
from codegen.returnn.target.lowering import Lowering, Value
from codegen.returnn.target.net import Claim, Layer, Net
from codegen.returnn.target.op import Op

# Past this many characters, a formula goes on in another layer.
_LONGEST_FORMULA = 240


def lower_graph(graph: Graph, optimize: bool) -> Lowering:
    lowering = Lowering(graph, optimize)
    if problems := _lower_nodes(lowering) or _close(lowering):
        raise SpecError(problems)
    for net in reversed(lowering.nets.values()):
        _give_output(net)
    return lowering


def _lower_nodes(lowering: Lowering) -> list[Diagnostic]:
    """Gives all refusals that do not follow from another."""
    problems: list[Diagnostic] = []
    failed: set[Node] = set()
    inputs = sorted(
        lowering.graph.inputs.values(), key=lambda n: n not in lowering.used
    )
    for node in dict.fromkeys([*inputs, *lowering.nodes]):
        region = node.leaves or node.region
        earlier = [*node.inputs, *([region.control] if region else [])]
        try:
            if failed.isdisjoint(earlier):
                _lower(lowering, node)
                continue
            if node.op is not MERGE and node.type.constant is None:
                LOWERERS.lowerer_of(node)  # it may be refused for reasons of its own
        except Mistake as mistake:
            problems.append(placed(mistake, node))
        failed.add(node)
    return problems


def _close(lowering: Lowering) -> list[Diagnostic]:
    problems = []
    for node, close in lowering.closers:
        try:
            close()
        except Mistake as mistake:
            problems.append(placed(mistake, node))
    return problems


def _lower(lowering: Lowering, node: Node) -> None:
    loop, number = lowering.hoisted.get(node), node.type.constant
    home = loop.scope.parent if loop and loop.scope.parent else node.scope
    op = Op(lowering, node, lowering.net_of(home))
    if loop:
        op.stem = loop.scope.path[-1]
    if number is None:
        if (value := LOWERERS.lowerer_of(node)(op)) is not None:
            _bind(op, value)
    elif node.is_result and not lowering.readers[node]:
        _bind(op, op.constant(number, node.type.dtype))
    else:
        lowering.waiting[node] = partial(op.constant, number, node.type.dtype)


def _bind(op: Op, value: Value) -> None:
    node, lowering = op.node, op.lowering
    is_named = node.is_result and node.leaves is None and bool(node.inputs or op.made)
    if isinstance(value, Formula):
        is_shared = lowering.readers[node] != 1
        if is_named or is_shared or len(value.text) > _LONGEST_FORMULA:
            value = op.result(value)
        else:
            lowering.waiting[node] = partial(op.result, value)
    elif is_named and value not in op.made:
        value = op.layer("copy", "copy", value)
    if isinstance(value, Layer) and value in op.made:
        value.type = node.type
        if is_named and node not in lowering.hoisted:
            value.wish, value.claim = node.layer[-1], Claim.SPEC
        else:
            value.wish = f"{op.stem}_{node.class_name}"
    lowering.values[node] = value
    for net in op.net.outwards():
        _place(net)


def _place(net: Net) -> None:
    """Moves a net's layer behind those that it reads, so that the dict is in order."""
    if net.holder is not None and net.parent is not None:
        layers = net.parent.layers
        if not layers or layers[-1] is not net.holder:
            if net.holder in layers:
                layers.remove(net.holder)
            layers.append(net.holder)


def _give_output(net: Net) -> None:
    """RETURNN builds every subnetwork from its `output`."""
    if net.parent is None or not net.layers or net.results:
        return
    for net_around in net.outwards():
        holder = net_around.holder
        if holder is not None and holder not in holder.net.layers:
            holder.net.layers.append(holder)
    named = [x for x in net.layers if x.wish == "output" and x.claim < Claim.PART]
    if named:
        net.results = [min(named, key=lambda layer: layer.claim)]
        net.results[0].claim = Claim.FIXED
    else:
        last = net.layers[-1]
        output = net.add("output", {"class": "copy", "from": last}, Claim.FIXED)
        net.results = [last, output]
