"""Branches. A row-wise one really splits the batch; `cond` runs one function."""

from __future__ import annotations

from dataclasses import replace

from codegen.dims import BATCH, BEAM, Dim
from codegen.graph.nodes import Node, Region
from codegen.targets.python.code import call
from codegen.targets.tensorflow.frames import Cursor, Frame
from codegen.targets.tensorflow.layers.loops import NOTHING, write_states
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value


def _sides(op: Op, control: Node) -> list[Region]:
    regions = [r for r in op.lowering.program.regions if r.control is control]
    return sorted(regions, key=lambda region: not region.side)


@lowers("if", "if_else", "cond")
def open_branches(op: Op) -> Value:
    outer, sides = op.frame, _sides(op, op.node)
    if sides[0].kind == "cond":
        for side in sides:
            frame = Frame([], outer, side, state=outer.state, active=outer.active)
            op.lowering.frames[side] = frame
        return NOTHING
    batch = op.node.inputs[0].type.batch or (
        outer.loop.row_dims[0] if outer.state else BATCH
    )
    row_dims = (batch, BEAM) if outer.has_beam else (batch,)
    condition = op.let("cond", op.broadcast(op.x, row_dims))
    outer.values[op.node, "cond"] = condition
    for side in sides:
        op.lowering.frames[side] = _rows_frame(op, side, condition, row_dims)
    return NOTHING


def _rows_frame(
    op: Op, side: Region, condition: Value, row_dims: tuple[Dim, ...]
) -> Frame:
    outer, path = op.frame, side.scope.path
    frame = Frame(outer.statements, outer, side, row_dims=row_dims)
    cursor = Cursor(op.code, frame, side.scope, path)
    text = call("tf.where", condition if side.side else f"~{condition.operand()}")
    frame.rows = cursor.define((*path, "rows"), Value(text, ()), shown=False).code
    size = Value(f"tf.shape({frame.rows})[0]", (), "int32")
    frame.sizes[row_dims[0].path] = cursor.define(
        (*path, "size"), size, shown=False
    ).code
    if outer.state is not None and outer.active is not None:
        frame.state = replace(
            outer.state, paths=[(*path, "state")], fixed=None, arguments={}
        )
        frame.state.mark = op.code.mark(frame.state)
        cursor.do(call("RowsState", outer.state, frame.rows), [frame.state])
        frame.active = cursor.cut_to_rows(
            frame, outer.active, ("running",), shown=False
        )
    return frame


@lowers("merge")
def merge(op: Op) -> Value:
    assert op.node.leaves is not None
    control, lowering = op.node.leaves.control, op.lowering
    sides = _sides(op, control)
    if sides[0].kind == "cond":
        if control not in lowering.closed:
            lowering.closed[control] = _run_one(op, control, sides)
        place = lowering.exits[control].index(op.node)
        is_alone = len(lowering.exits[control]) == 1
        return Value(lowering.closed[control] + f"[{place}]" * (not is_alone), op.dims)
    if control not in lowering.closed:
        lowering.closed[control] = ""
        for side in sides:
            write_states(op, side)
    frame = lowering.frames[sides[0]]
    if len(op.node.inputs) == 1:
        return _true_rows(op, frame)
    is_batched = frame.row_dims[0] in op.dims
    dims = tuple(dim for dim in op.dims if dim != BEAM)
    results = [
        _result(op, op.node, index, side, dims) for index, side in enumerate(sides)
    ]
    if not is_batched:
        condition = op.value(control.inputs[0]).as_tensor()
        return Value(call("tf.where", condition, *results), op.dims)
    if "default" not in op.node.slots:
        return Value(
            call("merge_rows", op.frame.values[control, "cond"], *results), op.dims
        )
    view = op.node.facts.inputs[1]
    default = op.value(op.node.inputs[1])._replace(dims=view.layout).cast(view.dtype)
    return Value(
        call("put_rows", op.broadcast(default, op.dims), frame.rows, results[0]),
        op.dims,
    )


def _result(
    op: Op, merged: Node, index: int, side: Region, dims: tuple[Dim, ...]
) -> Value:
    """One branch's own copy of a result."""
    cursor = Cursor(op.code, op.lowering.frames[side], side.scope, side.scope.path)
    view = merged.facts.inputs[index]
    value = cursor.value(merged.inputs[index])._replace(dims=view.layout)
    return cursor.broadcast(value.cast(view.dtype), dims)


def _true_rows(op: Op, frame: Frame) -> Value:
    """The result of an `if` without `default`, with the lengths of its own rows."""
    assert frame.region is not None
    inside = Cursor(op.code, frame, frame.region.scope, frame.region.scope.path)
    rows, *dims = op.dims
    op.frame.sizes[rows.path] = frame.sizes[frame.row_dims[0].path]
    for dim in dims:
        if dim.is_dynamic and dim.parent is not None:
            op.set_lens(dim, inside.lens(dim.parent)._replace(dims=(rows,)))
    op.frame.sizes = (
        frame.sizes
        | op.frame.sizes
        | {frame.row_dims[0].path: op.size(frame.row_dims[0])}
    )
    inner = [dim.parent if dim.is_dynamic and dim.parent else dim for dim in dims]
    value = _result(op, op.node, 0, frame.region, (frame.row_dims[0], *inner))
    return value._replace(dims=op.dims)


def _run_one(op: Op, control: Node, sides: list[Region]) -> str:
    exits, functions = op.lowering.exits[control], []
    for index, side in enumerate(sides):
        frame, path = op.lowering.frames[side], side.scope.path
        results = [
            _result(op, node, index, side, node.type.layout).code for node in exits
        ]
        Cursor(op.code, frame, side.scope, path).do(f"return {', '.join(results)}")
        functions.append(op.code.variable((*path, "branch")))
        head = f"def {functions[-1]}() -> {'tuple' if exits[1:] else 'tf.Tensor'}:"
        Cursor(op.code, op.frame, side.scope, path).do(
            head, functions[-1:], body=frame.statements
        )
    condition = op.value(control.inputs[0]).as_tensor()
    results_variable = op.code.variable(
        control.layer, dims=None if exits[1:] else op.dims
    )
    op.do(call("tf.cond", condition, *functions), [results_variable])
    return str(results_variable)


@lowers("training")
def training(op: Op) -> str:
    return call("tf.convert_to_tensor", op.training)
