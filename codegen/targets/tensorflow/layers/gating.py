"""Functions that combine several features into one."""

from __future__ import annotations

from codegen.targets.python.code import call
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value

_GATES = {
    "sigmoid": None,
    "swish": "silu",
    "gelu": "tf.nn.gelu",
    "gelu_tanh": "functools.partial(tf.nn.gelu, approximate=True)",
    "relu": "tf.nn.relu",
    "tanh": "tf.tanh",
    "identity": "tf.identity",
}


@lowers("glu")
def glu(op: Op) -> Value:
    return _on_last_axis(op, "gated_linear_unit", gate=_GATES[op.options["gate"]])


@lowers("maxout")
def maxout(op: Op) -> Value:
    return _on_last_axis(op, "max_of_pieces", pieces=op.option("pieces"))


def _on_last_axis(op: Op, function: str, **keywords: str | None) -> Value:
    x, axis = op.x, op.options["axis"]
    others = x.without(axis)
    text = call(function, x.transposed((*others, axis)), **keywords)
    return Value(text, (*others, op.dims[x.axis(axis)]))
