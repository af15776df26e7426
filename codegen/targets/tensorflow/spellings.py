"""TensorFlow's words for the neutral names. Any other name is a building block."""

from __future__ import annotations

from codegen.lowering.dialect import Spelling
from codegen.pycode.build import call, infix, method, subscript
from codegen.pycode.tree import Name


def _in_module(module: str, names: str) -> dict[str, Spelling]:
    return {name: f"{module}.{name}" for name in names.split()}


SPELLINGS: dict[str, Spelling] = {
    **_in_module("tf", "Tensor float32 int32 int64 cast saturate_cast"),
    **_in_module("tf", "constant zeros fill range one_hot where identity"),
    **_in_module("tf", "broadcast_to concat reshape squeeze transpose"),
    **_in_module("tf", "abs sign square exp sqrt floor round sin cos sigmoid tanh"),
    **_in_module("tf", "minimum maximum stop_gradient cumsum einsum"),
    **_in_module("tf", "reduce_sum reduce_mean reduce_max reduce_min"),
    **_in_module("tf", "reduce_any reduce_all"),
    **_in_module("tf.math", "log log1p rsqrt log_sigmoid ceil squared_difference"),
    **_in_module("tf.nn", "relu relu6 leaky_relu gelu elu selu softplus softsign"),
    **_in_module("tf.nn", "softmax log_softmax"),
    "boolean": "tf.bool",
    "power": "tf.pow",
    "swish": "silu",
    "logaddexp": "log_add_exp",
    "reduce_logsumexp": "log_sum_exp",
    "clip": "tf.clip_by_value",
    "at_least": "tf.maximum",
    "at_most": "tf.minimum",
    "larger_size": "tf.maximum",
    "equal_lens": "tf.fill",
    "bool_tensor": "tf.convert_to_tensor",
    "shape_of": "tf.shape",
    "Steps": "tf.TensorArray",
    "read_step": lambda steps, i: method(steps, "read", i),
    "size_of": lambda x, axis: subscript(call("tf.shape", x), axis),
    "flip": lambda x, axis: call("tf.reverse", x, axis=[axis]),
    "argmax": lambda x, axis: _position("tf.argmax", x, axis),
    "argmin": lambda x, axis: _position("tf.argmin", x, axis),
    # In a loop, XLA cannot compile the gradient of `tf.broadcast_to`.
    "broadcast_in_step": lambda x, shape: infix(x, "+", call("tf.zeros", shape)),
}


def _position(function: str, x: object, axis: object) -> object:
    return call(function, x, axis=axis, output_type=Name("tf.int32"))
