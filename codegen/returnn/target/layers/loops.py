"""Loops, their states, and search."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from codegen.dims import Dim, TensorType
from codegen.ir.nodes import CHOICE, INPUT, STACK, Region
from codegen.pycode.tree import Name
from codegen.returnn.target.formulas import Operand, Source, as_formula, infix
from codegen.returnn.target.layers.elementwise import CALLS, is_one_of
from codegen.returnn.target.layers.selection import taken
from codegen.returnn.target.net import (
    NOT_SEARCHING,
    Call,
    Claim,
    Layer,
    Net,
    PathOf,
    Previous,
    if_searching,
)
from codegen.returnn.target.op import Op, Value
from codegen.returnn.target.support import lowers, refusal


def _loop(op: Op) -> Region:
    loop = op.node.leaves or op.node.loop
    assert loop is not None
    return loop


def _unit(op: Op) -> Net:
    return op.lowering.net_of(_loop(op).scope)


def _is_backward(loop: Region) -> bool:
    return bool(loop.control.options["direction"] == -1)


def _ends_by_label(loop: Region) -> bool:
    """Whether search takes another number of steps than training."""
    return bool(loop.choice and loop.choice.options["end_label"] and not loop.end)


def _is_only_searched(loop: Region) -> bool:
    """Then the model may have no input with the loop's axis."""
    return _ends_by_label(loop) and not (loop.choice and loop.choice.tensor("target"))


def _may_move_layers(op: Op) -> bool:
    """Whether RETURNN's optimiser, which adds the loop's dim to tensors, is safe."""
    loop = _loop(op)
    for node in filter(loop.holds, op.lowering.nodes):
        has_axis = loop.dim in node.type.dims or (
            not node.reads_index and any(loop.dim in x.dims for x in node.facts.inputs)
        )
        if node.leaves or (has_axis and op.lowering.varies_in(node, loop)):
            return False
    if loop.end and not loop.choice:  # there it cannot hand `:i` to what it moves out
        return False
    return op.lowering.optimize and not loop.parent and not _is_backward(loop)


@lowers(
    "rec",
    options="axis direction end max_steps",
    limits="The axis must be dynamic, and not that of a loop around it or of a result of a step.",
)
def rec(op: Op) -> None:
    loop, node = _loop(op), op.node
    if loop.choice and loop.choice.options["end_label"] == ():
        raise refusal("`choice` with `end_label: []`")
    if loop.along:
        raise refusal("`rec` with `search_outputs`")
    if loop.dim.is_static:
        raise refusal("loop over a static axis", option="axis")
    if any(
        outer.kind == "loop" and outer.dim == loop.dim
        for outer in [*loop.outwards()][1:]
    ):
        raise refusal("loop inside another over the same axis", option="axis")
    axis: Any = loop.dim
    if _ends_by_label(loop):
        steps = Call("SpatialDim", (PathOf((*loop.scope.path, "steps")),))
        axis = steps if _is_only_searched(loop) else if_searching(steps, axis)
    holder = op.layer("loop", "rec", _source_of_steps(op), axis=axis)
    holder.wish, holder.claim = node.layer[-1], Claim.SPEC
    if loop.scope.parent and loop.scope.parent.kind == "repeat":
        holder.claim = Claim.FIXED
    net = Net(loop.scope, op.net, holder)
    net.reserved |= {"end", "output"}
    op.lowering.open(loop.scope, net)
    if loop.scope.frozen:
        holder.options["trainable"] = False
    if not _may_move_layers(op):
        holder.options["optimize_move_layers_out"] = False
    if loop.end:
        op.lowering.origins[loop.dim.formula] = holder
    op.lowering.closers.append((node, partial(_close, op, holder, net)))


def _source_of_steps(op: Op) -> Source | list[Source]:
    """RETURNN has the lengths of an axis only if some layer along it is read."""
    loop = _loop(op)
    readers = (n for n in op.lowering.nodes if n.loop is loop and n.reads_index)
    is_read = any(node.options.get("axis") == loop.dim for node in readers)
    if loop.end or is_read or _is_only_searched(loop):
        return []
    positions = TensorType((loop.dim,), "int32")
    return op.expanded(op.positions(loop.dim), positions, [loop.batch])


def _close(op: Op, holder: Layer, net: Net) -> None:
    loop, lowering = _loop(op), op.lowering
    inside = Op(lowering, loop.control, net)
    ends: list[Operand] = [lowering.source(loop.end)] if loop.end else []
    limits = [op.tensor("max_steps")] if loop.end else []
    holder.options["unit"] = net
    if loop.choice:
        label, labels = lowering.source(loop.choice), loop.choice.options["end_label"]
        _as_output(net, label)
        holder.options["include_eos"] = True
        ends += [is_one_of(label, labels)] if labels else []
        if "max_steps" in loop.choice.slots:
            limits.append(Op(lowering, loop.choice, op.net).tensor("max_steps"))
        if not limits:
            return
        ends += [infix(infix(net.step(), "+", 1), ">=", limit) for limit in limits]
        if not loop.end and 0 in labels:  # after the end, search appends the label 0
            end = _any(inside, "end", ends)
        else:
            end = inside.layer("end", "copy", _ever(inside, ends))
    elif loop.end:
        # It is true from the step after the last, so that a row can have no step.
        is_over: list[Operand] = [
            Previous(_ever(inside, ends)),
            infix(net.step(), ">=", limits[0]),
        ]
        end = _any(inside, "end", is_over)
    else:
        return
    end.wish, end.claim = "end", Claim.FIXED
    most = op.layer("most_steps", "eval", limits[0])
    most.options["eval"] = "tf.reduce_max(source(0, auto_convert=False))"
    most.options["out_type"] = {"dim_tags": []}
    holder.options["max_seq_len_via"] = most


def _any(op: Op, role: str, conditions: Sequence[Operand]) -> Layer:
    """For each row, whether one of the conditions holds."""
    either = reduce(CALLS["logical_or"], map(as_formula, conditions))
    batch = _loop(op).batch
    if not any(x.type and x.type.batch for x in either.sources if isinstance(x, Layer)):
        rows = op.layer("rows", "constant", value=False, shape=[batch])
        either = CALLS["logical_or"](either, rows)
    layer = op.evaluate(role, either, "bool")
    layer.options.pop("allow_broadcast_all_sources", None)
    layer.options["out_type"] = {
        "dim_tags": [batch],
        "dtype": "bool",
        "sparse_dim": None,
    }
    return layer


def _ever(op: Op, conditions: Sequence[Operand]) -> Layer:
    """RETURNN counts each step at which `end` is false, even after it was true."""
    state = Layer(op.net, "ended", {}, Claim.PART)
    ended = state.same_as = _any(op, "ended", [*conditions, Previous(state)])
    ended.options["initial_output"] = 0
    return ended


def _as_output(net: Net, source: Source) -> Layer:
    if not net.results:
        if not (
            isinstance(source, Layer) and source.net is net and source.wish == "output"
        ):
            x = source.type if isinstance(source, Layer) else None
            source = net.add("output", {"class": "copy", "from": source}, Claim.FIXED)
            source.type = x
        source.claim, net.results = Claim.FIXED, [source]
    return net.results[0]


def _index(op: Op) -> Operand:
    """The frame that this step reads. RETURNN's loops only count upwards."""
    loop = _loop(op)
    if not _is_backward(loop):
        return op.step()
    last = infix(op.lengths(loop.dim, role="frames"), "-", 1)
    return infix(last, "-", op.step())


@lowers("step_index")
def step_index(op: Op) -> Value:
    index = _index(op)
    return index if isinstance(index, Layer) else op.result(as_formula(index))


@lowers("rec_unstack", options="axis fill")
def rec_unstack(op: Op) -> Value:
    return _frame(op, op.input(), op.options["axis"], op.options["fill"])


def _frame(op: Op, source: Source, axis: Dim, fill: float | None = None) -> Layer:
    loop, holder = _loop(op), _unit(op).holder
    assert holder is not None
    is_moved = "optimize_move_layers_out" not in holder.options
    is_outer = op.node.op is CHOICE or not op.lowering.varies(op.node, 0)
    is_own = axis == loop.dim and (op.node.op is CHOICE or not _ends_by_label(loop))
    if is_own and is_moved and is_outer and op.net is _unit(op):
        return op.layer("frame", "rec_unstack", source, axis=axis)
    index = _index(op)
    if fill is None and axis != loop.dim and not loop.end and not _ends_by_label(loop):
        index = _checked(op, index, source, axis)
    if fill is not None and not op.type.is_float:
        fill = int(fill)
    return taken(op, source, index, axis, fill)


def _checked(op: Op, index: Operand, source: Source, axis: Dim) -> Layer:
    """`index`, which must stay within `axis` for as long as the loop has real steps."""
    if not isinstance(index, Layer):
        index = op.evaluate("index", as_formula(index), "int32")
    length = op.constant(axis.size, "int32") if axis.size else op.lengths(axis, source)
    steps = op.lengths(_loop(op).dim, role="steps")
    arguments = index, length, op.step(), steps
    return op.block("position", "checked_position_layer", *arguments, reader=op.stem)


@lowers(
    "choice",
    options="target end_label max_steps length_normalization",
    limits="Its loop must be a top-level layer. In a loop with `end`, it has no `target`. Search takes at least one step.",
)
def choice(op: Op) -> Value:
    loop, target = _loop(op), op.node.tensor("target")
    power = op.options["length_normalization"]
    if _unit(op).parent is not op.lowering.root:
        raise refusal(
            "search in a module or a subnetwork", hint="make the loop a top-level layer"
        )
    if target and loop.end:
        raise refusal("`target` in a loop with `end`", option="target")
    if power and not loop.end and not _ends_by_label(loop):
        power = 0  # all hypotheses of a row have one length
    given = target.original() if target else None
    is_input = bool(
        given
        and given.op is INPUT
        and given.type.sparse
        and given.type.dtype == "int32"
    )
    layer = op.layer(
        "choice",
        "choice",
        op.sequence(),
        input_type="log_prob",
        beam_size=Name("beam_size"),
        length_normalization=bool(power),
        length_normalization_exponent=power or None,
    )
    layer.options["target"] = given.layer[-1] if given and is_input else None
    if given and is_input:
        # RETURNN would take a layer of this name for the target.
        op.net.reserved.add(given.layer[-1])
    if target is None or is_input:
        return layer
    labels = op.evaluate(
        "labels", op.operand(op.node.slots["target"]), "int32", op.type.sparse
    )
    return op.layer("label", "copy", if_searching(layer, _frame(op, labels, loop.dim)))


@lowers("stack")
def stack(op: Op) -> Value:
    node, loop, unit = op.node, _loop(op), _unit(op)
    (source,) = node.inputs
    if loop.dim in source.type.dims:
        raise refusal(f"result of a loop that has `{loop.dim}` twice")
    inside = Op(op.lowering, node, unit)
    layer, x = inside.input(), source.type
    if not op.lowering.varies(node, 0):
        layer = inside.repeated(layer, x, unit)
    layer = inside.expanded(layer, x, [loop.batch])
    if not isinstance(layer, Layer) or layer not in unit.layers:
        layer = inside.layer("copy", "copy", layer)
        layer.wish, layer.type = "_".join(node.layer[len(loop.scope.path) :]), x
    is_output = source is loop.choice
    if loop.choice is None and not unit.results:
        is_output = source.layer == (*loop.scope.path, "output") or not _has_output(op)
    if is_output:
        layer = _as_output(unit, layer)
    else:
        layer.options["is_output_layer"] = NOT_SEARCHING if loop.choice else True
    if _is_backward(loop):
        return op.block("reversed", "reverse_layer", layer, loop.dim)
    return layer


def _has_output(op: Op) -> bool:
    path = (*_loop(op).scope.path, "output")
    exits = (
        n for n in op.lowering.nodes if n.op is STACK and n.leaves is op.node.leaves
    )
    return any(node.inputs[0].layer == path for node in exits)
