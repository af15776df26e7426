"""The types of the values that leave a loop or a branch."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import BATCH, UNKNOWN, Dim, TensorType
from codegen.dims.dim import batch_dim
from codegen.dims.formula import leaves
from codegen.dims.tensor_type import pair
from codegen.graph.nodes import Node, Region
from codegen.graph.report import Consequence
from codegen.layers.rule import MadeDim


def stack(node: Node) -> TensorType:
    loop, rule = _region(node), node.facts
    steps, x = loop.dim, rule.inputs[0]
    batch = steps.batch or x.batch or BATCH
    _refuse_inner_lengths(node, x, "at each step")
    if x.batch not in (None, batch):
        raise Mistake(f"`{node.name}` is {x}, but the loop runs over `{batch}`")
    if steps in x.dims:
        # A step saw the loop's own axis whole, as in attention over the input.
        seen = rule.make(steps.path.rpartition(".")[2], steps).but(tag=loop.scope.name)
        x = rule.inputs[0] = x.replace(steps, seen)
    return x.after_batch(steps, batch)


def merge(node: Node) -> TensorType:
    branch, rule = _region(node), node.facts
    batch = branch.control.inputs[0].type.batch
    if any(UNKNOWN in x.dims for x in rule.inputs):
        known = TensorType(rule.broadcast(), rule.promote())
        return (
            known
            if batch is None or known.batch
            else known.with_dims((batch, *known.dims))
        )
    if batch is not None:
        for x in rule.inputs:
            if x.batch not in (None, batch):
                raise Mistake(
                    f"`{node.name}` is {x}, but `cond` has the rows of `{batch}`"
                )
    if len(rule.inputs) == 1:
        assert batch is not None
        return _true_rows(node, batch)
    for x in rule.inputs:
        _refuse_inner_lengths(node, x, "only where its branch runs")
    _check_alike(node, batch)
    tensors = [x for x in rule.inputs if x.constant is None]
    sparse = tensors[0].sparse if len({x.sparse for x in tensors}) == 1 else None
    if batch is not None and not any(x.batch for x in rule.inputs if len(x.dims) > 0):
        dims = (batch, *rule.broadcast())
    else:
        dims = rule.broadcast()
    return TensorType(dims, rule.promote(), sparse)


def _region(node: Node) -> Region:
    assert node.leaves is not None
    if node.leaves.control.inferred is None:
        raise Consequence()
    return node.leaves


def _check_alike(node: Node, batch: Dim | None) -> None:
    """Both results need the same dims and dtype; a number or a default may broadcast."""
    then, other = node.facts.inputs
    is_default = "default" in node.slots
    wide, narrow = ([d for d in x.dims if d != batch] for x in (then, other))
    if then.constant is not None and not is_default:
        wide, narrow = narrow, wide
    may_be_narrower = (
        is_default or then.constant is not None or other.constant is not None
    )
    same_dims = len(pair(narrow, wide)) == len(narrow)
    same_dims &= may_be_narrower or len(narrow) == len(wide)
    is_loose = (
        then.constant is not None
        or other.constant is not None
        or "?" in (then.dtype, other.dtype)
    )
    if not same_dims or not (then.dtype == other.dtype or is_loose):
        raise Mistake(
            f"`{node.layer[-1]}` is {_with_dtype(then)} in `then`, but "
            f"{_with_dtype(other)} in `{'default' if is_default else 'else'}`",
            hint="a result has the same dims and dtype, whichever branch runs",
        )


def _with_dtype(x: TensorType) -> str:
    return f"{x.dtype} {x.with_dtype('?')}"


def _true_rows(node: Node, batch: Dim) -> TensorType:
    """The result of an `if` without `default`, which has its own batch and lengths."""
    rule, control = node.facts, _region(node).control
    x = rule.inputs[0]
    rows = batch_dim(f"{control.name}.batch", control.position)
    names = {batch: rows}
    for dim in x.dynamic_dims:
        path = f"{control.name}.{dim.path.removeprefix(control.name + '.')}"
        names[dim] = dim.but(
            batch=rows, path=path, position=control.position, recipe=None, parent=dim
        )
    rule.made += [MadeDim(dim, False) for dim in names.values()]
    dims = x.dims if x.batch else (batch, *x.dims)
    return x.with_dims(names.get(dim, dim) for dim in dims)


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
                hint="reduce over that dim first, or `resize` it to an outer one",
            )
