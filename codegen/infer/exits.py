"""The types of the values that leave a loop or a branch."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, UNKNOWN_TYPE, Dim, TensorType
from codegen.dims.dim import batch_dim
from codegen.dims.formula import leaves
from codegen.dims.tensor_type import is_float, pair
from codegen.ir.nodes import Node, Region
from codegen.ir.report import Consequence
from codegen.layers.facts import MadeDim
from codegen.layers.rule import Rule

_OWN_BATCH_HINT = (
    "an `if` without `default` keeps only its true rows; with `default` it keeps all"
)


def stack(node: Node, rule: Rule) -> TensorType:
    loop = _region(node)
    steps, x = loop.dim, rule.inputs[0]
    batch = loop.batch
    _refuse_inner_lengths(node, x, "at each step")
    if x.batch not in (None, batch):
        raise Mistake(
            f"`{node.name}` is {x}, but the loop runs over the rows of `{batch}`",
            hint="put the loop inside the `if`, or give the `if` a `default`",
        )
    if steps in x.dims:
        # A step saw the loop's own axis whole, as in attention over the input.
        seen = rule.make(steps.path.rpartition(".")[2], steps).but(tag=loop.scope.name)
        x = rule.inputs[0] = x.replace(steps, seen)
    return x.after_batch(steps, batch)


def merge(node: Node, rule: Rule) -> TensorType:
    control = _region(node).control
    batch = control.inputs[0].type.batch
    if len(rule.inputs) == 1:
        # In a loop, the condition may not know its dims yet.
        return _true_rows(node, rule, batch) if batch else UNKNOWN_TYPE
    if any(UNKNOWN in x.dims for x in rule.inputs):
        return _with_rows(TensorType(rule.broadcast(), rule.promote()), batch)
    for side, x in zip(_side_names(node), rule.inputs, strict=True):
        _check_rows(node, side, x, batch)
        _refuse_inner_lengths(node, x, "only where its branch runs")
    _check_alike(node, rule, batch)
    # Either side may lack the batch dim, even the one with all the other dims.
    given = list(rule.inputs)
    rule.inputs[:] = [_with_rows(x, batch) for x in given]
    dims = rule.broadcast()
    for index, (x, view) in enumerate(zip(given, rule.inputs, strict=True)):
        rule.inputs[index] = x._replace(dims=view.dims[len(view.dims) - len(x.dims) :])
    dtype, labels = rule.promote(), {x.sparse for x in given if x.constant is None}
    is_sparse = len(labels) == 1 and not is_float(dtype)
    return TensorType(dims, dtype, labels.pop() if is_sparse else None)


def check_one_batch(node: Node, result: TensorType) -> None:
    """Refuses a layer that brings together the rows of different batches."""
    if node.leaves is not None:
        return
    types = (*node.facts.inputs, result)
    owners = (d if d.kind == "batch" else d.batch for x in types for d in x.dims)
    batches = [batch for batch in dict.fromkeys(owners) if batch is not None]
    if len(batches) > 1:
        raise Mistake(
            f"this layer mixes the rows of `{batches[0]}` and of `{batches[1]}`",
            hint=_OWN_BATCH_HINT,
        )


def _region(node: Node) -> Region:
    assert node.leaves is not None
    if node.leaves.control.inferred is None:
        raise Consequence()
    return node.leaves


def _with_rows(x: TensorType, batch: Dim | None) -> TensorType:
    return x if batch is None or x.batch else x.with_dims((batch, *x.dims))


def _side_names(node: Node) -> tuple[str, str]:
    return "then", "default" if "default" in node.slots else "else"


def _result_name(node: Node) -> str:
    return ".".join(node.layer[len(_region(node).control.layer) :])


def _check_rows(node: Node, side: str, x: TensorType, batch: Dim | None) -> None:
    if batch is not None and x.batch not in (None, batch):
        raise Mistake(
            f"`{_result_name(node)}` is {x} in `{side}`, but `cond` chooses among the "
            f"rows of `{batch}`",
            hint=_OWN_BATCH_HINT,
        )


def _check_alike(node: Node, rule: Rule, batch: Dim | None) -> None:
    """Both results need the same dims and dtype; a number or a default may broadcast."""
    then, other = rule.inputs
    wide, narrow = ([d for d in x.dims if d != batch] for x in (then, other))
    if then.constant is not None:
        wide, narrow = narrow, wide
    has_number = then.constant is not None or other.constant is not None
    may_be_narrower = has_number or "default" in node.slots
    same_dims = len(pair(narrow, wide)) == len(narrow)
    same_dims &= may_be_narrower or len(narrow) == len(wide)
    same_dtype = then.dtype == other.dtype or "?" in (then.dtype, other.dtype)
    if not same_dims or not (same_dtype or has_number):
        raise Mistake(
            f"`{_result_name(node)}` is {_with_dtype(then)} in `then`, but "
            f"{_with_dtype(other)} in `{_side_names(node)[1]}`",
            hint="a result has the same dims and dtype, whichever branch runs"
            + "; `cast` converts" * same_dims,
        )


def _with_dtype(x: TensorType) -> str:
    return f"{x.dtype} {x.with_dtype('?')}".removeprefix("? ")


def _true_rows(node: Node, rule: Rule, batch: Dim) -> TensorType:
    """The result of an `if` without `default`, which has its own batch and lengths."""
    control = _region(node).control
    if control.loop is not None:
        raise Mistake(
            "an `if` in a loop needs `default`, since each step must keep all rows",
            hint=f"`default: prev:{control.layer[-1]}` repeats a row's last result",
        )
    x, inside = rule.inputs[0], control.name + "."
    if x.batch is not None and x.batch.path.startswith(inside):
        return x  # an `if` inside this one has chosen among its rows
    _check_rows(node, "then", x, batch)
    rows = batch_dim(f"{inside}batch", control.position)
    names = {batch: rows}
    for dim in x.dynamic_dims:
        path = inside + dim.path.removeprefix(inside + "then.")
        names[dim] = dim.but(
            batch=rows, path=path, position=control.position, recipe=None, parent=dim
        )
    rule.made += [MadeDim(dim, False) for dim in names.values()]
    return x.with_dims(names.get(dim, dim) for dim in _with_rows(x, batch).dims)


def _refuse_inner_lengths(node: Node, x: TensorType, when: str) -> None:
    region = _region(node)
    inside = region.control.name + "."
    own = region.dim.formula if region.kind == "loop" else None
    for dim in x.dims:
        formulas = [d.formula for d in (dim, dim.batch) if d and d.formula != own]
        atoms = [atom for formula in formulas for atom in leaves(formula)]
        if any(atom[0] == "length" and atom[1].startswith(inside) for atom in atoms):
            raise Mistake(
                f"`{node.name}` has the dim `{dim}`, whose size is found {when}, so it "
                f"cannot leave `{region.control.name}`",
                hint=(
                    _OWN_BATCH_HINT
                    if dim.kind == "batch"
                    else "reduce over that dim first, or `resize` it to an outer one"
                ),
            )
