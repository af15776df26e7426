"""Branches. A row-wise one really splits the batch; `cond` runs one side."""

from __future__ import annotations

from dataclasses import replace

from codegen.dims import BATCH, BEAM, Dim
from codegen.ir.nodes import Node, Region
from codegen.layers.branches import training as TRAINING
from codegen.lowering.cursor import Cursor, cursor_for, cut_to_rows, inside
from codegen.lowering.frames import InnerFrame, RowsFrame
from codegen.lowering.layers.loops import write_states
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Variable
from codegen.lowering.statements import Condition, Return
from codegen.lowering.values import Value
from codegen.pycode.build import attribute, call, method, prefix, several
from codegen.pycode.tree import Name


def _sides(op: Op, control: Node) -> list[Region]:
    """`then`, and `else` if there is one."""
    regions = [r for r in op.context.program.regions if r.control is control]
    return sorted(regions, key=lambda region: not region.side)


def _inside(op: Op, side: Region) -> Cursor:
    return inside(op.context.inner_frames[side])


@lowers("if", "if_else", "cond", options="cond default")
def open_branches(op: Op) -> None:
    outer, sides = op.frame, _sides(op, op.node)
    if sides[0].kind == "cond":
        for side in sides:
            op.context.inner_frames[side] = InnerFrame(
                parent=outer, region=side, state=outer.state, active=_active(op, side)
            )
        return
    # A `cond` with a state comes here too, with the same bool for all of a loop's rows.
    batch = op.node.inputs[0].type.batch or outer.loop.row_dims[0]
    row_dims = (batch, BEAM) if outer.has_beam else (batch,)
    condition = op.broadcast(op.x, row_dims)
    counted = outer.counted(batch)
    if counted is not None and _drops_rows(op):
        condition = condition.both(counted)  # under XLA, some rows are only padding
    condition = op.let("cond", condition)
    for side in sides:
        _open_rows(op, side, condition)


def _active(op: Op, side: Region) -> Value | None:
    """Which rows count in a side of a `cond`: none, if it runs without being chosen."""
    outer, has_batch = op.frame, BATCH.path in op.context.root.sizes
    if outer.has_beam or not has_batch or not _may_run_both(op, op.node):
        return outer.active
    holds = op.x if side.side else op.x.then(prefix("~", op.x))
    active = op.broadcast(holds, (BATCH,))
    if (counted := outer.counted(BATCH)) is not None:
        active = active.both(counted)
    return op.define((*side.scope.path, "runs"), active, shown=False)


def _may_run_both(op: Op, control: Node) -> bool:
    regions = (
        region
        for region in op.context.program.regions
        if any(around.control is control for around in region.outwards())
    )
    inside = (node for region in regions for node in op.context.nodes_in[region])
    return not _is_on_mode(control) and op.model.may_run_both_sides(control, inside)


def _is_on_mode(control: Node) -> bool:
    return control.inputs[0].original().op is TRAINING


def _drops_rows(op: Op) -> bool:
    return any(len(merged.inputs) == 1 for merged in op.context.exits[op.node])


def _open_rows(op: Op, side: Region, condition: Value) -> None:
    outer, path, batch = op.frame, side.scope.path, condition.dims[0]
    block = Name("BeamRows" if BEAM in condition.dims else "Rows")
    rows = Variable([(*path, "rows")], block)
    frame = op.context.inner_frames[side] = RowsFrame(
        statements=outer.statements,
        parent=outer,
        region=side,
        rows=rows,
        row_dims=condition.dims,
    )
    cursor = inside(frame)
    holds = condition if side.side else prefix("~", condition)
    cursor.assign(call(block, holds, in_place=op.model.fixed_shapes or None), rows)
    cursor.set_size(batch, attribute(rows, "size"), (*path, "size"), is_part=True)
    if (counted := outer.counted(batch)) is not None:
        frame.active = cut_to_rows(frame, counted, ("real",), shown=False)
    else:
        real = Value(method(rows, "real"), (batch,), "bool")
        frame.active = cursor.define((*path, "real"), real, shown=False)
    if outer.state is not None:
        paths = [(*path, "state")]
        frame.state = replace(outer.state, paths=paths, fixed=None, arguments={})
        cursor.assign(call("RowsState", outer.state, rows), frame.state)


@lowers("merge")
def merge(op: Op) -> Code:
    assert op.node.leaves is not None
    control = op.node.leaves.control
    sides, is_first = _sides(op, control), control not in op.context.closed
    op.context.closed.add(control)
    frame = op.context.inner_frames[sides[0]]
    if not isinstance(frame, RowsFrame):
        if is_first:
            _run_one(op, control, sides)
        return op.frame.values[op.node]
    for side in sides if is_first else ():
        write_states(op, side)
    if len(op.node.inputs) == 1:
        return _true_rows(op, frame)
    dims = tuple(dim for dim in op.dims if dim != BEAM)
    results = [_result(op, op.node, side, dims) for side in sides]
    if frame.row_dims[0] not in op.dims:
        # Only a `cond` with a state has a result that all rows share.
        return call("select_rows", op.value(control.inputs[0]).as_tensor(), *results)
    if "default" not in op.node.slots:
        return method(frame.rows, "merge", *results)
    default = op.value(op.node.inputs[1]).viewed_as(op.node.facts.inputs[1])
    return method(frame.rows, "put", results[0], default=op.broadcast(default, op.dims))


def _result(op: Op, merged: Node, side: Region, dims: tuple[Dim, ...]) -> Value:
    """One branch's own copy of a result."""
    cursor, index = _inside(op, side), 0 if side.side else 1
    value = cursor.value(merged.inputs[index]).viewed_as(merged.facts.inputs[index])
    return cursor.broadcast(value, dims)


def _true_rows(op: Op, frame: RowsFrame) -> Value:
    """The result of an `if` without `default`: the branch's own, under a new batch dim."""
    rows, *dims = op.dims
    outer, source, batch = op.frame, op.node.facts.inputs[0], frame.row_dims[0]
    outer.sizes |= {name: n for name, n in frame.sizes.items() if name != batch.path}
    outer.batches |= frame.batches
    if source.batch in (None, batch):
        outer.sizes[rows.path] = frame.sizes[batch.path]
        outer.batches[rows] = frame.rows
        inner = [dim.parent if dim.is_dynamic and dim.parent else dim for dim in dims]
    else:
        batch, inner = rows, dims  # an `if` inside this one has made the batch
    for dim, original in zip(dims, inner, strict=True):
        if dim.is_dynamic:
            op.set_lens(dim, inside(frame).lens(original)._replace(dims=(rows,)))
    return _result(op, op.node, frame.region, (batch, *inner))._replace(dims=op.dims)


def _run_one(op: Op, control: Node, sides: list[Region]) -> None:
    """Writes the one statement that gives all results of a `cond`."""
    exits, source = op.context.exits[control], control.inputs[0]
    for side in sides:
        cursor = _inside(op, side)
        results = [_result(op, node, side, node.type.layout) for node in exits]
        cursor.add(Return(cursor.origin, several(results)))
    is_on_mode = _is_on_mode(control)
    condition = op.training if is_on_mode else op.value(source).as_tensor().code
    variables = [Variable([node.layer], dims=node.type.layout) for node in exits]
    statement = op.add(Condition(op.origin, condition, variables))
    statement.is_on_tensor = not is_on_mode
    statement.may_run_both = _may_run_both(op, control)
    statement.is_for_xla = op.model.fixed_shapes
    for side in sides:
        statement.sides.append(cursor_for(side, op.frame).origin)
        statement.bodies.append(op.context.inner_frames[side].statements)
    for node, variable in zip(exits, variables, strict=True):
        op.frame.values[node] = Value(variable, node.type.layout, node.type.dtype)


@lowers("training")
def training(op: Op) -> Code:
    return call("bool_tensor", op.training)
