"""PyTorch's words for the neutral names. Any other name is a building block."""

from __future__ import annotations

from codegen.lowering.dialect import Spelling, in_module
from codegen.lowering.op import STREAM
from codegen.pycode.build import attribute, call, infix, method, subscript
from codegen.pycode.tree import Call, Expression, Name

# Makes tensors on the model's device. What is a float follows the model too.
NEW = Name("self._new")
FLOAT = Name("self._new.dtype")
_INT32 = Name("torch.int32")


def _method(name: str) -> Spelling:
    """A method of the first argument. PyTorch says `dim` for an axis."""
    return lambda x, *others, axis=None: method(x, name, *others, dim=axis)


def _made(name: str) -> Spelling:
    return lambda *given: method(NEW, name, *(x for x in given if x != FLOAT))


def _filled(shape: Expression, value: Expression) -> Expression:
    assert isinstance(value, Call), "a number that was made a tensor"
    return method(NEW, "full", shape, *value.arguments)


def _in_floats(name: str) -> Spelling:
    return lambda *given, **options: call(name, *given, FLOAT, **options)


def _without_stream(name: str) -> Spelling:
    """Random layers draw from PyTorch's global generator."""

    def spell(*given: Expression, **options: Expression) -> Expression:
        options.pop("stream", None)
        return call(name, *(x for x in given if x != STREAM), **options)

    return spell


def _shape(x: Expression) -> Expression:
    return attribute(x, "shape")


def _clipped_lookup(table: Expression, positions: Expression) -> Expression:
    last = infix(attribute(table, "num_embeddings"), "-", 1)
    return call(table, method(positions, "clamp", max=last))


SPELLINGS: dict[str, Spelling] = {
    **in_module("torch", "int32 int64 where einsum sigmoid tanh"),
    **in_module("torch", "abs sign square exp sqrt rsqrt log log1p"),
    **in_module("torch", "floor ceil round sin cos"),
    **in_module("F", "relu relu6 leaky_relu gelu elu softplus softsign"),
    "float32": FLOAT.dotted,
    "Count": "int",
    "boolean": "torch.bool",
    "swish": "F.silu",
    "log_sigmoid": "F.logsigmoid",
    "power": "torch.pow",
    "identity": "unchanged",
    "logaddexp": "log_add_exp",
    "log_softmax": "log_probabilities",
    "reduce_logsumexp": "log_sum_exp",
    "cumsum": "running_sums",
    "resize_axis": "fit_axis",
    "smaller_size": "min",
    "larger_size": "max",
    "all_weights": "self._weights",
    # Tensors from nothing.
    "zeros": _made("zeros"),
    "constant": _made("tensor"),
    "range": _made("arange"),
    "one_hot": _made("one_hot"),
    "fill": _filled,
    "equal_lens": lambda shape, size: method(NEW, "full", shape, size, _INT32),
    "bool_tensor": lambda x: method(NEW, "tensor", x, Name("torch.bool")),
    "step_as_tensor": lambda i: method(NEW, "tensor", i, _INT32),
    "sinusoids": _in_floats("sinusoids"),
    "concatenated_sinusoids": _in_floats("concatenated_sinusoids"),
    # What PyTorch's users write as a method.
    "cast": _method("to"),
    "stop_gradient": _method("detach"),
    "broadcast_to": _method("expand"),
    "broadcast_in_step": _method("expand"),
    "reshape": _method("reshape"),
    "squeeze": _method("squeeze"),
    "transpose": _method("permute"),
    "flip": _method("flip"),
    "clip": _method("clamp"),
    "reduce_sum": _method("sum"),
    "reduce_mean": _method("mean"),
    "reduce_max": _method("amax"),
    "reduce_min": _method("amin"),
    "reduce_any": _method("any"),
    "reduce_all": _method("all"),
    "at_least": lambda x, least: method(x, "clamp", min=least),
    "at_most": lambda x, most: method(x, "clamp", max=most),
    "argmax": lambda x, axis: method(method(x, "argmax", dim=axis), "int"),
    "argmin": lambda x, axis: method(method(x, "argmin", dim=axis), "int"),
    "softmax": lambda x, axis=-1: method(x, "softmax", dim=axis),
    "split_axis": lambda x, axis, sizes: method(x, "unflatten", axis, sizes),
    "concat": lambda parts, axis: call("torch.cat", parts, dim=axis),
    "equal_tensors": lambda a, b: infix(a, "==", b),
    "not_equal_tensors": lambda a, b: infix(a, "!=", b),
    "isin": "is_among",
    "shape_of": _shape,
    "tensor_shape": _shape,
    "size_of": lambda x, axis: subscript(_shape(x), axis),
    "clipped_lookup": _clipped_lookup,
    "without_padding_rows": lambda x, rows: x,
    # Stock modules, and the blocks that take other arguments.
    "Linear": "make_linear",
    "Embedding": "make_embedding",
    "PositionalEmbedding": "make_embedding",
    "LayerNorm": "make_layer_norm",
    "Dropout": lambda stream, rate: rate,
    "SpecAugment": _without_stream("SpecAugment"),
    "RandomNormal": _without_stream("RandomNormal"),
    "RandomUniform": _without_stream("RandomUniform"),
    "Coin": _without_stream("Coin"),
    "run_module": lambda module, *given, training: call(module, *given),
    "UserModule": "make_user_module",
    "Lstm": _without_stream("Lstm"),
    "ExtendedLstm": _without_stream("ExtendedLstm"),
    "InputChecker": lambda: call("InputChecker", NEW),
    # Loops.
    "run_loop": "Loop",
    "run_until": "EndingLoop",
    "beam_search": "BeamSearch",
    "new_state": lambda: call("State", NEW),
    "Steps": "tuple",
    "read_step": subscript,
}
