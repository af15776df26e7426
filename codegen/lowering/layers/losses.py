"""Losses. The code of each gives a `Loss`, not a tensor."""

from __future__ import annotations

from collections.abc import Sequence

from codegen.dims import Dim
from codegen.ir.nodes import INPUT
from codegen.lowering.frames import PieceFrame
from codegen.lowering.layers.pieces import piece_by_piece
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.values import Value
from codegen.pycode.build import call, method
from codegen.pycode.tree import Expression, Name


@lowers("loss", options="scale mask")
def loss(op: Op) -> Code:
    return _summed(op, op.x)


@lowers("counted")
def counted(op: Op) -> Code:
    x, mask = (operand.aligned(op.dims) for operand in op.inputs)
    return call("zero_unless", mask, x)


@lowers("mse", options="target scale mask")
def mse(op: Op) -> Code:
    x, target = (_counted(op, value, op.x.dims) for value in (op.x, _target(op)))
    return _summed(op, x.then(call("squared_difference", x, target)))


@lowers("cross_entropy", options="target smoothing scale mask")
def cross_entropy(op: Op) -> Code:
    x, target = _counted(op, op.x, op.x.dims), _target(op)
    if target.is_float:
        function, target = "soft_cross_entropy", _counted(op, target, x.dims)
    else:
        function, target = "label_cross_entropy", _labels(op, x.dims[:-1])
    code = call(function, x, target, **op.changed("smoothing"))
    return _summed(op, x.then(code, x.dims[:-1]))


@lowers("ctc", options="target blank scale mask")
def ctc(op: Op) -> Code:
    return _alignment_loss(op, "ctc_loss", op.x, _labels(op, _target(op).dims))


@lowers("transducer", options="target blank scale mask monotonic")
def transducer(op: Op) -> Code:
    frame = op.context.frame_of(op.node.leaves)
    op.operands = Op(op.context, frame, op.node).operands  # the lattice is only there
    x, position = _counted(op, op.x, op.x.dims), op.options["position_axis"]
    x = x.transposed((*x.without(position)[:-1], position, x.dims[-1]))
    labels = op.let("labels", _labels(op, _target(op).dims))
    moves = x.then(call("transducer_moves", x, labels, blank=_blank(op)))
    if isinstance(frame, PieceFrame):
        moves = piece_by_piece(op, frame, moves)
    moves = op.define((*op.path, "moves"), moves, shown=False)
    return _alignment_loss(
        op, "transducer_loss", moves, labels, **op.changed("monotonic")
    )


@lowers("weight_decay", options="paths min_rank scale")
def weight_decay(op: Op) -> Code:
    weights, paths = Name("all_weights"), op.options["paths"] or ()
    options = op.changed("min_rank")
    return _scaled(op, call("weight_decay_loss", weights, *paths, **options))


def _target(op: Op) -> Value:
    target = op.tensor("target")
    assert target is not None
    return target


def _counted(op: Op, value: Value, dims: Sequence[Dim]) -> Value:
    """The value, aligned with `dims`, and zero where the option `mask` is false."""
    mask, value = op.tensor("mask"), value.aligned(dims)
    if mask is None:
        return value
    return value.then(call("zero_unless", mask.aligned(dims), value), dims)


def _labels(op: Op, dims: Sequence[Dim]) -> Value:
    """The target with these dims, and with a valid label wherever it does not count."""
    slot = op.node.slots["target"]
    is_zeroed = op.node.inputs[slot].original().op is INPUT
    labels = op.broadcast(_target(op) if is_zeroed else op.masked(_target(op)), dims)
    if op.node.facts.inputs[slot].sparse is not None:
        return labels
    labels, classes = _counted(op, labels, dims), op.x.dims[-1]
    code = call("check_indices", "target", labels, str(classes), op.size(classes))
    return labels.then(code)


def _mask(op: Op) -> Value | None:
    """What counts. Under XLA, the batch of an `if` has rows that do not."""
    mask, rows = op.tensor("mask"), op.frame.counted(op.node.facts.inputs[0].batch)
    if mask is None or rows is None:
        return mask or rows
    return op.broadcast(mask, [*rows.dims, *mask.without(*rows.dims)]).both(rows)


def _summed(op: Op, x: Value) -> Expression:
    lens = [op.lens(dim) for dim in x.dims if dim.is_dynamic]
    mask = _mask(op)
    return _scaled(
        op, call("summed_loss", x, *lens, mask=mask and mask.aligned(x.dims))
    )


def _blank(op: Op) -> Expression:
    vocab = op.node.facts.inputs[op.node.slots["target"]].sparse
    follows_vocab = vocab is not None and vocab.size == op.options["blank"]
    return op.size(vocab) if vocab and follows_vocab else op.option("blank")


def _alignment_loss(
    op: Op, function: str, x: Value, labels: Value, **options: Expression
) -> Expression:
    mask = _mask(op)
    lens = op.all_lens(x.dims[1], x.dims[0])
    if mask is not None:
        # Without frames a row has no alignment, or an empty one that costs nothing.
        lens = call("where", mask, lens, 0)
    label_lens = op.all_lens(labels.dims[1], labels.dims[0])
    return _scaled(
        op, call(function, x, lens, labels, label_lens, blank=_blank(op), **options)
    )


def _scaled(op: Op, loss: Expression) -> Expression:
    if not op.changed("scale"):
        return loss
    unscaled = op.define(op.path, Value(loss, ()), shown=False)
    scaled = unscaled.then(method(unscaled, "scaled", op.option("scale")))
    return op.define((*op.path, "scaled"), scaled, is_part=True, shown=False).code
