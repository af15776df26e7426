"""`cond`. RETURNN has no layer that sends only some rows through a network."""

from __future__ import annotations

from codegen.ir.nodes import MERGE, Scope
from codegen.returnn.target.net import Claim, Layer, Net
from codegen.returnn.target.op import Op, Value
from codegen.returnn.target.support import lowers, refusal


@lowers("training")
def training(op: Op) -> Value:
    return op.layer("flag", "train_flag")


@lowers("cond", options="cond", limits="Not in a loop.")
def cond(op: Op) -> None:
    node = op.node
    if node.loop:
        raise refusal("`cond` in a loop", hint="`where` chooses among values")
    holder = op.layer(
        "cond", "cond", [], condition={"class": "copy", "from": op.input()}
    )
    holder.wish, holder.claim = node.layer[-1], Claim.SPEC
    branches = node.scope.members[node.layer[-1]]
    assert isinstance(branches, Scope)
    for side, option in ("then", "true_layer"), ("else", "false_layer"):
        scope = branches.members[side]
        assert isinstance(scope, Scope)
        net = Net(scope, op.net, holder)
        op.lowering.open(scope, net)
        holder.options[option] = {"class": "subnetwork", "from": [], "subnetwork": net}
    if branches.frozen:
        holder.options["trainable"] = False


@lowers("merge")
def merge(op: Op) -> Value:
    node, lowering = op.node, op.lowering
    assert node.leaves is not None and node.leaves.scope.parent is not None
    branches = node.leaves.scope.parent
    merges = [n for n in lowering.nodes if n.op is MERGE and n.leaves is node.leaves]
    names = ["_".join(n.layer[len(branches.path) :]) for n in merges]
    name = names[merges.index(node)]
    if "output" not in names and node is merges[0]:
        name = "output"  # RETURNN needs one
    elif names.count(name) > 1 or name in op.net.reserved:
        name = f"{name}_{merges.index(node)}"
    results = []
    for index, side in enumerate(("then", "else")):
        scope = branches.members[side]
        assert isinstance(scope, Scope)
        inner = Op(lowering, node, lowering.net_of(scope))
        layer = inner.expanded(inner.input(index), op.types[index], op.type.dims)
        if not isinstance(layer, Layer) or (layer.net, layer.wish) != (inner.net, name):
            layer = inner.layer("result", "copy", layer)
        layer.wish, layer.claim, layer.type = name, Claim.FIXED, op.type
        if name != "output":
            layer.options["is_output_layer"] = True
        results.append(layer)
    return results[0]
