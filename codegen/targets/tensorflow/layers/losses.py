"""Losses. The code of each gives a `Loss`, not a tensor."""

from __future__ import annotations

from codegen.dims import Dim
from codegen.targets.python.code import call, literal
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value


@lowers("loss")
def loss(op: Op) -> str:
    return _summed(op, op.x)


@lowers("mse")
def mse(op: Op) -> str:
    target = _target(op).aligned(op.x.dims)
    return _summed(op, op.x.then(call("tf.math.squared_difference", op.x, target)))


@lowers("cross_entropy")
def cross_entropy(op: Op) -> str:
    x, target = op.x, _target(op)
    if target.dtype == "float32":
        function, target = "soft_cross_entropy", target.aligned(x.dims)
    else:
        function, target = "label_cross_entropy", op.broadcast(_labels(op), x.dims[:-1])
    text = call(function, x, target, **op.changed("smoothing"))
    return _summed(op, x.then(text, x.dims[:-1]))


@lowers("ctc")
def ctc(op: Op) -> str:
    # The sparse kernel is ten times as fast as a graph, but XLA does not have it.
    return _aligned(op, "dense_ctc_loss" if op.lowering.xla else "ctc_loss", op.x)


@lowers("transducer")
def transducer(op: Op) -> str:
    x, position = op.x, op.options["position_axis"]
    x = x.transposed((*x.without(position)[:-1], position, x.dims[-1]))
    return _aligned(op, "transducer_loss", x, **op.changed("monotonic"))


@lowers("weight_decay")
def weight_decay(op: Op) -> str:
    paths = map(literal, op.options["paths"] or ())
    options = op.changed("min_rank")
    return _scaled(op, call("weight_decay_loss", "self._parameters", *paths, **options))


def _target(op: Op) -> Value:
    target = op.tensor("target")
    assert target is not None
    return target


def _labels(op: Op) -> Value:
    """The target, with a valid label in its padding. An input has that already."""
    source = op.node.inputs[op.node.slots["target"]].original()
    return _target(op) if source.class_name == "input" else op.masked(_target(op))


def _mask(op: Op) -> Value | None:
    """What counts. Under XLA, the batch of an `if` has rows that do not."""
    mask, rows = op.tensor("mask"), op.frame.counted(op.node.facts.inputs[0].batch)
    if mask is None or rows is None:
        return mask or rows
    return op.broadcast(mask, [*rows.dims, *mask.without(*rows.dims)]).both(rows)


def _summed(op: Op, x: Value) -> str:
    lens = [op.lens(dim) for dim in x.dims if dim.is_dynamic]
    mask = _mask(op)
    return _scaled(
        op, call("summed_loss", x, *lens, mask=mask and mask.aligned(x.dims))
    )


def _aligned(op: Op, function: str, x: Value, **options: str) -> str:
    labels, mask = _labels(op), _mask(op)
    lens = _lens(op, x.dims[0], x.dims[1])
    if mask is not None:
        # Without frames a row has no alignment, or an empty one that costs nothing.
        lens = call("tf.where", mask, lens, 0)
    vocab = op.node.facts.inputs[op.node.slots["target"]].sparse
    if vocab is None:  # then nothing has checked them
        classes = literal(str(x.dims[-1])), op.size(x.dims[-1])
        labels = labels.then(call("check_indices", '"target"', labels, *classes))
    follows_vocab = vocab is not None and vocab.size == op.options["blank"]
    blank = op.size(vocab) if vocab and follows_vocab else op.option("blank")
    label_lens = _lens(op, *labels.dims)
    return _scaled(
        op, call(function, x, lens, labels, label_lens, blank=blank, **options)
    )


def _lens(op: Op, batch: Dim, axis: Dim) -> str:
    if axis.is_dynamic:
        return op.lens(axis).code
    return call("tf.fill", op.shape([batch]), op.size(axis))


def _scaled(op: Op, text: str) -> str:
    return call(f"{text}.scaled", op.option("scale")) if op.changed("scale") else text
