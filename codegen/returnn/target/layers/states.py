"""`prev:`, which is RETURNN's own."""

from __future__ import annotations

from functools import partial
from typing import Any

from codegen.dims import Dim
from codegen.ir.nodes import CHOICE, PREV, Node
from codegen.ordering import post_order
from codegen.returnn.target.formulas import cast
from codegen.returnn.target.net import Claim, Layer, Previous
from codegen.returnn.target.op import Op, Value
from codegen.returnn.target.support import lowers

# The classes for which `initial_output` means only what `prev:` gives first.
_PLAIN = ("eval", "linear", "copy", "dot", "choice", "activation", "combine", "concat")


@lowers("prev")
def previous(op: Op) -> Value:
    state = Layer(
        op.net, f"{op.stem}_state", {"class": "copy"}, Claim.PART, type=op.type
    )
    op.lowering.closers.insert(0, (op.node, partial(_close, op, state)))
    return Previous(state)


def _close(op: Op, state: Layer) -> None:
    """Gives a `prev:` its layer, which comes later than its readers."""
    back, loop = op.node.back, op.node.loop
    assert back is not None and loop is not None
    unit = op.lowering.net_of(loop.scope)
    assert unit.parent is not None
    initial: Any = op.node.inputs[0].type.constant
    # RETURNN finds a state's dims by trial, or takes them from an `initial_output`.
    needs_dims = not _dims_from_outside(back).issuperset(op.type.dims)
    if initial is None or needs_dims:
        before = Op(op.lowering, op.node, unit.parent)
        initial = before.expanded(before.input(), op.types[0], op.type.dims)
    elif isinstance(initial, bool):
        initial = int(initial)
    value = op.lowering.source(back)
    if back.type.dtype != op.type.dtype:
        value = op.evaluate("cast", cast(value, op.type.dtype), op.type.dtype)
    value = op.renamed(value, back.type, op.types[1])
    if not op.lowering.varies_in(back, loop):
        value = op.repeated(value, op.types[1], unit)
    value = op.expanded(value, op.types[1], op.type.dims)
    state.net = unit if needs_dims else op.net
    is_near = isinstance(value, Layer) and value.net is state.net
    if isinstance(value, Layer) and is_near and value.options.get("class") in _PLAIN:
        if value.options.setdefault("initial_output", initial) == initial:
            state.same_as = value
            return
    state.options |= {"from": value, "initial_output": initial}
    state.net.layers.append(state)


def _dims_from_outside(state: Node) -> set[Dim]:
    """Those of a state's dims that it has whatever its `prev:` layers have."""
    known: dict[Node, set[Dim]] = {}
    for node in post_order(
        [state], lambda n: n.inputs if n.loop and n.op is not PREV else ()
    ):
        dims = set() if node.op is PREV else set(node.type.dims)
        if node.loop and node.op is not PREV and node.op is not CHOICE:
            views = list(zip(node.inputs, node.facts.inputs, strict=True))
            passed = {dim for _, view in views for dim in view.dims}
            for source, view in views:
                pairs = zip(source.type.dims, view.dims, strict=True)
                passed -= {seen for dim, seen in pairs if dim in known[source]}
            if node.op and node.op.has_weights:
                passed -= {node.options.get("out_dim")}
            dims -= passed
        known[node] = dims
    return known[state]
