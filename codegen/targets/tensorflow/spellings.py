"""TensorFlow's words for the neutral names. Any other name is a building block."""

from __future__ import annotations

from codegen.lowering.dialect import Spelling, in_module
from codegen.pycode.build import NONE, call, infix, method, subscript
from codegen.pycode.tree import Name


def _of_last_axis(function: str) -> Spelling:
    def spell(x: object, axis: object = None) -> object:
        if axis is None:
            return call(function, x)
        return call("along_axis", Name(function), x, axis=axis)

    return spell


SPELLINGS: dict[str, Spelling] = {
    **in_module("tf", "Tensor float32 int32 int64 cast"),
    **in_module("tf", "constant zeros fill range one_hot where identity"),
    **in_module("tf", "broadcast_to concat reshape squeeze transpose"),
    **in_module("tf", "abs sign square exp sqrt floor round sin cos sigmoid tanh"),
    **in_module("tf", "minimum maximum stop_gradient cumsum einsum"),
    **in_module("tf", "reduce_sum reduce_mean reduce_max reduce_min"),
    **in_module("tf", "reduce_any reduce_all"),
    **in_module("tf.math", "log log1p rsqrt log_sigmoid ceil squared_difference"),
    **in_module("tf.nn", "relu relu6 leaky_relu gelu elu selu softplus softsign"),
    "softmax": _of_last_axis("tf.nn.softmax"),
    "log_softmax": _of_last_axis("tf.nn.log_softmax"),
    "Count": "tf.Tensor",
    "boolean": "tf.bool",
    "power": "tf.pow",
    "swish": "silu",
    "logaddexp": "log_add_exp",
    "reduce_logsumexp": "log_sum_exp",
    "clip": "tf.clip_by_value",
    "at_least": "tf.maximum",
    "at_most": "tf.minimum",
    "smaller_size": "tf.minimum",
    "larger_size": "tf.maximum",
    # In a graph, `==` forgets the rank of tensors whose sizes it cannot compare.
    "equal_tensors": "tf.equal",
    "not_equal_tensors": "tf.not_equal",
    "equal_lens": "tf.fill",
    "bool_tensor": "tf.convert_to_tensor",
    "shape_of": "tf.shape",
    "new_state": "State",
    "Steps": "tf.TensorArray",
    "read_step": lambda steps, i: method(steps, "read", i),
    "all_weights": "self._parameters",
    "step_as_tensor": lambda i: i,
    "without_padding_rows": lambda x, rows: method(rows, "unpadded", x),
    "clipped_lookup": lambda table, positions: call(table, positions),
    "run_module": call,
    "isin": lambda x, values: call(
        "tf.reduce_any", infix(subscript(x, ..., NONE), "==", values), axis=-1
    ),
    "size_of": lambda x, axis: subscript(call("tf.shape", x), axis),
    "flip": lambda x, axis: call("tf.reverse", x, axis=[axis]),
    "argmax": lambda x, axis: _position("tf.argmax", x, axis),
    "argmin": lambda x, axis: _position("tf.argmin", x, axis),
    # In a loop, XLA cannot compile the gradient of `tf.broadcast_to`.
    "broadcast_in_step": lambda x, shape: infix(x, "+", call("tf.zeros", shape)),
}


def _position(function: str, x: object, axis: object) -> object:
    return call(function, x, axis=axis, output_type=Name("tf.int32"))
