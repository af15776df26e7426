"""Recurrent layers."""

from __future__ import annotations

from codegen.layers.recurrent import LSTM_EXTENSIONS
from codegen.targets.python.code import call
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value

_NONLINEARITIES = {
    "tanh": None,
    "relu": "tf.nn.relu",
    "sigmoid": "tf.sigmoid",
    "identity": "tf.identity",
}


def step_input(op: Op) -> Value:
    """The input with the batch dim, which a layer with a state gives its result."""
    x = op.x
    if len(x.dims) == len(op.dims):
        return x
    return op.broadcast(x, (*op.dims[:-1], x.dims[-1]))


@lowers("lstm")
def lstm(op: Op) -> Value | str:
    extensions = op.changed(*LSTM_EXTENSIONS)
    is_plain = op.options["nonlinearity"] == "tanh"
    is_whole = not op.node.facts.stepwise
    if is_plain and not extensions:
        name = "Lstm"
    elif is_plain and is_whole and list(extensions) == ["recurrent_weight_dropout"]:
        name = "WeightDroppedLstm"  # it keeps the plain one's quicker gradient
    else:
        name = "ExtendedLstm"
    if op.options["forget_bias_init"]:
        forget, base = op.option("forget_bias_init"), op.changed("bias_init").values()
        extensions["bias_init"] = call("lstm_bias_init", forget, *base)
    return _recurrent(op, name, extensions)


@lowers("gru")
def gru(op: Op) -> Value | str:
    return _recurrent(op, "Gru" if op.options["reset_after"] else "ResetBeforeGru", {})


@lowers("rnn")
def rnn(op: Op) -> Value | str:
    return _recurrent(op, "Rnn", {})


def _recurrent(op: Op, name: str, options: dict[str, str]) -> Value | str:
    x, axis = step_input(op), op.options["axis"]
    training = [op.training] if op.node.is_random else []
    block = op.block(
        name,
        op.init,
        op.size(x.dims[-1]),
        op.option("out_dim"),
        stream=op.stream() if training else None,
        nonlinearity=_NONLINEARITIES[op.options["nonlinearity"]],
        **op.changed("bias", "weight_init", "recurrent_init", "bias_init") | options,
    )
    if op.node.facts.stepwise:
        op.start(block, x.dims[:-1], training=op.training if training else None)
        return call(f"{block}.step", x, op.state, *training)
    reverse = True if op.options["direction"] == -1 else None
    return op.along(
        x,
        (axis, x.dims[-1]),
        lambda rows, lens: call(block, rows, lens, *training, reverse=reverse),
        (axis, op.dims[-1]),
    )
