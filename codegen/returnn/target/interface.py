"""What a config shows to its user: `extern_data`, the outputs, the losses, the searches."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from codegen.diagnostics import Diagnostic, SpecError
from codegen.dims.tensor_type import FLOAT
from codegen.ir.dim_listing import list_dims
from codegen.ir.interface import called_outputs
from codegen.ir.nodes import CHOICE, COPY, INPUT, Graph, Node
from codegen.ir.reachability import reach
from codegen.ordering import post_order
from codegen.planning.program import extract
from codegen.returnn.target.lowering import Lowering
from codegen.returnn.target.naming import ascii_name, scope_of
from codegen.returnn.target.net import (
    NOT_SEARCHING,
    Claim,
    Layer,
    Previous,
    all_nets,
    walk,
)

# RETURNN fills these in by itself, or reads them as something other than a name.
_OWN_INPUTS = ("seq_idx", "seq_tag")
_OWN_LAYERS = ("data", "none")


@dataclass
class Sections:
    """The top-level layers, by when RETURNN is to see them."""

    always: list[Layer]
    in_search: list[Layer]
    otherwise: list[Layer]
    best: list[Layer]
    losses: list[Layer]


def check_names(graph: Graph) -> None:
    """Inputs and outputs are known by name, so they cannot give way as layers do."""
    problems = []
    for kind, nodes, own in (
        ("input", graph.inputs, _OWN_INPUTS),
        ("output", graph.outputs, _OWN_LAYERS),
    ):
        for name, node in nodes.items():
            if name in own or ascii_name(name) != name:
                message = f"in RETURNN, an {kind} cannot be called `{name}`"
                hint = "use ASCII letters, digits and `_`, and start with a letter"
                hint = "RETURNN has its own use for that name" if name in own else hint
                problems.append(Diagnostic(node.position, message, hint))
    for dim in list_dims(graph):
        if f"_{dim.identifier}".endswith("_single_step_dim") and dim.position:
            message = f"in RETURNN, a dim cannot be called `{dim}`"
            hint = "RETURNN has its own `single_step_dim`"
            problems.append(Diagnostic(dim.position, message, hint))
    if problems := [*problems, *_shared_scopes(graph)]:
        raise SpecError(problems)


def _shared_scopes(graph: Graph) -> Iterator[Diagnostic]:
    """Layers whose paths differ only until they are made fit for TensorFlow."""
    owners: dict[str, Node] = {}
    for node in reach(graph.roots):
        if node.facts.weights:
            first = owners.setdefault(scope_of(node.weights_path), node)
            if first.weights_path != node.weights_path:
                message = (
                    f"in RETURNN, `{node.name}` would share the variables of "
                    f"`{first.name}`"
                )
                yield Diagnostic(node.position, message, "rename one of them")


def extern_data(lowering: Lowering) -> dict[str, dict[str, Any]]:
    """RETURNN withholds inputs from a network that only infers, unless told otherwise."""
    graph = lowering.graph
    called = {
        n.layer[-1] for n in extract(called_outputs(graph)).nodes if n.op is INPUT
    }
    choices = [loop.choice for loop in graph.searches.values() if loop.choice]
    searched = reach(choices, _inputs_in_search)
    entries = {}
    for name, node in graph.inputs.items():
        entry: dict[str, Any] = {"dim_tags": list(node.type.dims)}
        if node.type.sparse:
            entry["sparse_dim"] = node.type.sparse
        if node.type.dtype != ("int32" if node.type.sparse else FLOAT):
            entry["dtype"] = node.type.dtype
        is_read: Any = (
            node in searched or lowering.values[node] in lowering.giving_lengths
        )
        if not is_read and name in called:
            is_read = NOT_SEARCHING if choices else True
        entries[name] = entry | {"available_for_inference": is_read}
    return entries


def _inputs_in_search(node: Node) -> list[Node]:
    target = node.slots.get("target") if node.op is CHOICE else None
    return [source for index, source in enumerate(node.inputs) if index != target]


def finish(lowering: Lowering) -> Sections:
    """Marks the outputs and the losses, and sorts out what search must not build."""
    graph, root = lowering.graph, lowering.root
    root.reserved.add("output")
    ends = [_output(lowering, name) for name in sorted(called_outputs(graph))]
    outputs = list(ends)
    for node in graph.losses.values():
        loss = lowering.source(node)
        assert isinstance(loss, Layer)
        loss.claim = Claim.LOSS
        ends.append(loss)
    root.layers = _in_order(root.layers, ends)
    loops, best, only_search = [], [], []
    for name, loop in sorted(graph.searches.items()):
        holder = lowering.net_of(loop.scope).holder
        assert holder is not None and loop.choice is not None
        holder.claim = Claim.FIXED
        loops.append(holder)
        only_search += [] if loop.choice.tensor("target") else [holder]
        options = {"class": "decide", "from": holder, "is_output_layer": True}
        best.append(root.add(f"{name}_best", options, Claim.FIXED))
    searched = _needed(loops)
    scored = _needed(ends) - _needed(outputs) - searched
    rest = [x for x in root.layers if x not in scored and x not in best]
    return Sections(
        [x for x in rest if (x in searched or not loops) and x not in only_search],
        [*only_search, *best],
        [x for x in rest if loops and x not in searched],
        best,
        [x for x in root.layers if x in scored],
    )


def _output(lowering: Lowering, name: str) -> Layer:
    node, root = lowering.graph.outputs[name], lowering.root
    layer = lowering.source(node)
    assert isinstance(layer, Layer)
    source = layer.options.get("from") if node.op is COPY else None
    while isinstance(source, Layer) and source in source.net.results:
        source = source.net.holder
    if isinstance(source, Layer) and source in root.layers and source.wish == name:
        root.layers.remove(layer)
        layer = source
    layer.wish, layer.claim = name, Claim.FIXED
    layer.options["is_output_layer"] = True
    return layer


def _read_by(layer: Layer) -> list[Layer]:
    """The top-level layers that a top-level layer reads, or that a layer in it does."""
    inside = [x for inner in layer.nets for net in all_nets(inner) for x in net.layers]
    found = []
    for value in walk([(x.options, x.block) for x in (layer, *inside)]):
        source = value.layer if isinstance(value, Previous) else value
        if isinstance(source, Layer):
            while source.net.holder is not None:
                source = source.net.holder
            found.append(source)
    return found


def _needed(roots: list[Layer]) -> set[Layer]:
    return set(post_order(roots, _read_by))


def _in_order(layers: list[Layer], last: list[Layer]) -> list[Layer]:
    """Each layer after those that it reads."""
    known = set(layers)
    order = post_order([*(x for x in layers if x not in last), *last], _read_by)
    return [layer for layer in order if layer in known]
