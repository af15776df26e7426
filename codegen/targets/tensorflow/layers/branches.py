"""Branches. A row-wise one really splits the batch; `cond` runs one function."""

from __future__ import annotations

from dataclasses import replace

from codegen.dims import BEAM, Dim
from codegen.graph.nodes import Node, Region
from codegen.targets.python.code import call
from codegen.targets.tensorflow.frames import Cursor, Frame
from codegen.targets.tensorflow.layers.loops import NOTHING, write_states
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value


def _sides(op: Op, control: Node) -> list[Region]:
    """`then`, and `else` if there is one."""
    regions = [r for r in op.lowering.program.regions if r.control is control]
    return sorted(regions, key=lambda region: not region.side)


def _inside(op: Op, side: Region) -> Cursor:
    return Cursor(op.code, op.lowering.frames[side], side.scope, side.scope.path)


@lowers("if", "if_else", "cond")
def open_branches(op: Op) -> Value:
    outer, sides = op.frame, _sides(op, op.node)
    if sides[0].kind == "cond":
        for side in sides:
            frame = Frame([], outer, side, state=outer.state, active=outer.active)
            op.lowering.frames[side] = frame
        return NOTHING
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
    return NOTHING


def _drops_rows(op: Op) -> bool:
    return any(len(merged.inputs) == 1 for merged in op.lowering.exits[op.node])


def _open_rows(op: Op, side: Region, condition: Value) -> None:
    outer, path, batch = op.frame, side.scope.path, condition.dims[0]
    frame = Frame(outer.statements, outer, side, row_dims=condition.dims)
    op.lowering.frames[side] = frame
    inside = _inside(op, side)
    holds = condition.code if side.side else f"~{condition.operand()}"
    block = "BeamRows" if BEAM in condition.dims else "Rows"
    rows = op.code.variable((*path, "rows"), annotation=block)
    inside.do(call(block, holds, in_place=op.lowering.xla or None), [rows])
    frame.rows = str(rows)
    size = Value(f"{rows}.size", (), "int32")
    frame.sizes[batch.path] = inside.define((*path, "size"), size, True, False).code
    if (counted := outer.counted(batch)) is not None:
        frame.active = inside.cut_to_rows(frame, counted, ("real",), shown=False)
    else:
        real = Value(f"{rows}.real()", (batch,), "bool")
        frame.active = inside.define((*path, "real"), real, shown=False)
    if outer.state is not None:
        frame.state = replace(
            outer.state, paths=[(*path, "state")], fixed=None, arguments={}
        )
        frame.state.mark = op.code.mark(frame.state)
        inside.do(call("RowsState", outer.state, rows), [frame.state])


@lowers("merge")
def merge(op: Op) -> Value:
    assert op.node.leaves is not None
    control, lowering = op.node.leaves.control, op.lowering
    sides = _sides(op, control)
    if sides[0].kind == "cond":
        if control not in lowering.closed:
            _run_one(op, control, sides)
        return op.frame.values[op.node]
    if control not in lowering.closed:
        lowering.closed[control] = ""
        for side in sides:
            write_states(op, side)
    if len(op.node.inputs) == 1:
        return _true_rows(op, sides[0])
    frame = lowering.frames[sides[0]]
    dims = tuple(dim for dim in op.dims if dim != BEAM)
    results = [_result(op, op.node, side, dims) for side in sides]
    if frame.row_dims[0] not in op.dims:
        # Only a `cond` with a state has a result that all rows share.
        condition = op.value(control.inputs[0]).as_tensor()
        return Value(call("select_rows", condition, *results), op.dims)
    if "default" not in op.node.slots:
        return Value(call(f"{frame.rows}.merge", *results), op.dims)
    view = op.node.facts.inputs[1]
    default = op.value(op.node.inputs[1])._replace(dims=view.layout).cast(view.dtype)
    default = op.broadcast(default, op.dims)
    return Value(call(f"{frame.rows}.put", results[0], default=default), op.dims)


def _result(op: Op, merged: Node, side: Region, dims: tuple[Dim, ...]) -> Value:
    """One branch's own copy of a result."""
    inside, index = _inside(op, side), 0 if side.side else 1
    view = merged.facts.inputs[index]
    value = inside.value(merged.inputs[index])._replace(dims=view.layout)
    return inside.broadcast(value.cast(view.dtype), dims)


def _true_rows(op: Op, side: Region) -> Value:
    """The result of an `if` without `default`: the branch's own, under a new batch dim."""
    inside, (rows, *dims) = _inside(op, side), op.dims
    frame, outer, source = inside.frame, op.frame, op.node.facts.inputs[0]
    batch = frame.row_dims[0]
    outer.sizes |= {name: n for name, n in frame.sizes.items() if name != batch.path}
    outer.batches |= frame.batches
    if source.batch in (None, batch):
        outer.sizes[rows.path] = frame.sizes[batch.path]
        outer.batches[rows] = str(frame.rows)
        inner = [dim.parent if dim.is_dynamic and dim.parent else dim for dim in dims]
    else:
        batch, inner = rows, dims  # an `if` inside this one has made the batch
    for dim, original in zip(dims, inner, strict=True):
        if dim.is_dynamic:
            op.set_lens(dim, inside.lens(original)._replace(dims=(rows,)))
    return _result(op, op.node, side, (batch, *inner))._replace(dims=op.dims)


def _run_one(op: Op, control: Node, sides: list[Region]) -> None:
    """Writes a function for each side of a `cond`, and the call that gives all results."""
    exits, functions = op.lowering.exits[control], []
    for side in sides:
        inside, path = _inside(op, side), side.scope.path
        results = [_result(op, node, side, node.type.layout).code for node in exits]
        inside.do(f"return {', '.join(results)}")
        functions.append(op.code.variable((*path, "branch")))
        head = f"def {functions[-1]}() -> {'tuple' if exits[1:] else 'tf.Tensor'}:"
        Cursor(op.code, op.frame, side.scope, path).do(
            head, functions[-1:], body=inside.frame.statements
        )
    source = control.inputs[0]
    if source.original().class_name == "training":
        text = f"{functions[0]}() if {op.training} else {functions[1]}()"
    else:
        text = call("tf.cond", op.value(source).as_tensor(), *functions)
    variables = [op.code.variable(node.layer, dims=node.type.layout) for node in exits]
    op.do(text, variables, comment="-" if exits[1:] else "")
    op.lowering.closed[control] = ""
    for node, variable in zip(exits, variables, strict=True):
        op.frame.values[node] = Value(str(variable), node.type.layout, node.type.dtype)


@lowers("training")
def training(op: Op) -> str:
    return call("tf.convert_to_tensor", op.training)
