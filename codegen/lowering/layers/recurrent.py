"""Recurrent layers."""

from __future__ import annotations

from codegen.layers.recurrent import LSTM_EXTENSIONS
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.sequences import along
from codegen.lowering.steps import own_state, start_state, step_input
from codegen.lowering.streams import is_streamed, own_stream
from codegen.pycode.build import call, method
from codegen.pycode.tree import Expression, Name

_SHARED_OPTIONS = (
    "out_dim direction axis bias weight_init recurrent_init bias_init nonlinearity"
)


def lstm_extensions(op: Op) -> list[str]:
    """The options in which an LSTM differs from the plain one."""
    return list(op.changed("nonlinearity", *LSTM_EXTENSIONS))


@lowers(
    "lstm", options=" ".join([_SHARED_OPTIONS, "forget_bias_init", *LSTM_EXTENSIONS])
)
def lstm(op: Op, extended: str = "ExtendedLstm") -> Code:
    options = op.changed(*LSTM_EXTENSIONS)
    if op.options["forget_bias_init"]:
        forget, base = op.option("forget_bias_init"), op.changed("bias_init").values()
        options["bias_init"] = call("lstm_bias_init", forget, *base)
    return _recurrent(op, extended if lstm_extensions(op) else "Lstm", **options)


@lowers("gru", options=f"{_SHARED_OPTIONS} reset_after")
def gru(op: Op) -> Code:
    return _recurrent(op, "Gru" if op.options["reset_after"] else "ResetBeforeGru")


@lowers("rnn", options=_SHARED_OPTIONS)
def rnn(op: Op) -> Code:
    return _recurrent(op, "Rnn")


def _recurrent(op: Op, name: str, **options: Expression) -> Code:
    x, axis, function = step_input(op), op.options["axis"], op.options["nonlinearity"]
    training = op.training if op.node.is_random else None
    block = op.block(
        name,
        op.init,
        op.size(x.dims[-1]),
        op.option("out_dim"),
        stream=op.stream() if training else None,
        nonlinearity=None if function == "tanh" else Name(function),
        **op.changed("bias", "weight_init", "recurrent_init", "bias_init") | options,
    )
    if op.node.facts.stepwise:
        start_state(op, block, x.dims[:-1], training=training)
        return method(block, "step", x, own_state(op), training=training)
    if is_streamed(op):
        given = block, own_stream(op), call("new_state"), x, op.lens(axis)
        return call("recur_in_stream", *given)
    reverse = op.options["direction"] == -1 or None

    def run(rows: Expression, lens: Expression) -> Expression:
        return call(block, rows, lens, reverse=reverse, training=training)

    return along(op, x, (axis, x.dims[-1]), run, (axis, op.dims[-1]))
