"""The functions of TensorFlow and RETURNN that an `eval` or an activation may call."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, Protocol, TypeVar

from codegen.dims.tensor_type import FLOAT
from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.reading.option_forms import NUMBER, POSITIVE, TEXT, WHOLE
from codegen.returnn.importer.translating.axes import find_axes
from codegen.returnn.importer.translating.inputs import cast_to, spec_dtype
from codegen.returnn.importer.translating.pairing import Pairing, partners
from codegen.returnn.importer.translating.tensors import (
    NOT,
    SIGN,
    SUM,
    Axis,
    Before,
    Value,
    as_dtype,
    call,
    number,
    unless,
)

T = TypeVar("T")
_SAME_NAMES = """abs ceil cos elu exp floor gelu log log1p log_sigmoid mish relu relu6
round rsqrt selu sigmoid sign sin softplus softsign sqrt square stop_gradient swish
tanh""".split()
# Functions of one tensor that are classes of ours, by the names in TensorFlow.
UNARY = {name: name for name in _SAME_NAMES}
UNARY |= {"silu": "swish", "gelu3": "gelu", "neg": "negative"}
OPERATORS = {
    **{"add": "+", "subtract": "-", "sub": "-", "multiply": "*", "mul": "*"},
    **{"divide": "/", "truediv": "/", "div": "/", "floordiv": "//", "pow": "**"},
    **{"mod": "%", "floormod": "%", "logical_and": "and", "logical_or": "or"},
    **{"equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<="},
    **{"greater": ">", "greater_equal": ">="},
}
REDUCTIONS = ("sum", "mean", "max", "min", "logsumexp", "any", "all")
_LOGARITHMS = {"softmax": "log_softmax", "sigmoid": "log_sigmoid"}
# What `safe_log` and `safe_exp` undo, and then do not clamp.
_EXPONENTIALS = (*_LOGARITHMS, "exp")
_UNDONE = (*_EXPONENTIALS, *_LOGARITHMS.values(), "log")
_LEAST_FLOAT, _MOST_FLOAT = 1e-37, 1e38


class Host(Protocol):
    """The layer that calls a function."""

    pairing: Pairing

    def warn(self, message: str) -> None: ...

    def named(self, role: str, x: Value) -> Value: ...


def tensor(value: Any) -> Value:
    if isinstance(value, Value):
        return value
    if not isinstance(value, int | float):
        raise Unsupported(f"`{value}` is neither a tensor nor a number")
    return number(value)


def _tensors(values: Any) -> list[Value]:
    return [
        tensor(x) for x in (values if values and type(values) is list else [values])
    ]


# What an argument must be, by the name that TensorFlow gives its parameter.
_PARAMETERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys("condition input_tensor logits t x y".split(), tensor),
    "inputs": _tensors,
    "alpha": partial(NUMBER.check, "alpha"),
    "eps": partial(POSITIVE.check, "eps"),
    "index": partial(WHOLE.check, "source"),
    "name": partial(TEXT.check, "name"),
}


def invoke(
    name: str,
    function: Callable[..., T],
    arguments: Sequence[Any],
    keywords: Mapping[str, Any],
) -> T:
    """Calls one of ours with arguments that a net dict has given."""
    try:
        bound = inspect.signature(function).bind(*arguments, **keywords)
    except TypeError as why:
        raise Unsupported(f"cannot read its call of `{name}`: {why}") from None
    for key in filter(_PARAMETERS.__contains__, bound.arguments):
        bound.arguments[key] = _PARAMETERS[key](bound.arguments[key])
    return function(*bound.args, **bound.kwargs)


def safe_log(x: Value, eps: float = 1e-20, use_fake_grad: bool = True) -> Value:
    """Exact after a function that has an inverse, and otherwise clamped."""
    function, text, _ = x.before or Before("")
    if function in _EXPONENTIALS:
        if text:
            return x.then(
                call(_LOGARITHMS[function], text) if function != "exp" else text
            )
        eps, use_fake_grad = _LEAST_FLOAT, False
    clamped = x.then(call("maximum", x, eps))
    return (with_gradient_of(x, clamped) if use_fake_grad else clamped).apply("log")


def with_gradient_of(x: Value, y: Value) -> Value:
    """`y`, whose gradient goes to the finite `x` as if that were the result."""
    zero = f"{x.operand(SUM)} - {x.apply('stop_gradient')}"
    return y.then(f"{y.apply('stop_gradient')} + ({zero})", SUM)


def made_by(name: str, x: Value, y: Value) -> Value:
    """`y`, which knows that it is the function `name` of `x`."""
    if name not in _UNDONE:
        return y
    return y.but(before=Before(name, x.text if x.binding > SIGN else ""))


def unary(name: str, given: Any) -> Value:
    x = tensor(given)
    keeps_dtype = name in ("abs", "sign", "stop_gradient", "negative")
    return made_by(name, x, x.apply(name) if keeps_dtype else x.apply(name).floats())


def softmax(name: str, x: Value, axis: Axis) -> Value:
    chosen = x.unless_feature(axis)
    y = x.apply(name, axis=chosen)
    return y.but(before=Before(name)) if chosen else unary(name, x)


def reduced(mode: str, x: Value, axes: Sequence[Axis]) -> Value:
    name = mode if mode.startswith("arg") else f"reduce_{mode}"
    is_feature = list(axes) == x.static_axes[-1:]
    result = x.apply(name, axis=None if is_feature else x.select_all(axes))
    result = result.with_axes(axis for axis in x.axes if axis not in axes)
    if mode.startswith("arg"):
        return result.but(dtype="int32", sparse=axes[0] if axes[0].size else None)
    return result.but(sparse=None)


class Functions:
    """Each function takes its arguments as TensorFlow's does.

    Attributes:
        frame: What numbered axes refer to: the axes of the layer's result.
        kept: The axes that were reduced with `keepdims`.
    """

    def __init__(self, host: Host, frame: Value) -> None:
        self._host, self.pairing, self.frame = host, host.pairing, frame
        self.kept: list[Axis] = []
        self._gone: list[Axis] = []
        self.table: dict[str, Callable[..., Value]] = {
            **{name: partial(unary, ours) for name, ours in UNARY.items()},
            **{name: partial(self._binary, sign) for name, sign in OPERATORS.items()},
            **{f"reduce_{mode}": partial(self._reduce, mode) for mode in REDUCTIONS},
            **{name: partial(self._arg, name) for name in ("argmax", "argmin")},
            **{name: partial(self._call, name) for name in ("maximum", "minimum")},
            **{n: partial(self._softmax, n) for n in ("softmax", "log_softmax")},
            **dict.fromkeys(["where", "where_bc"], self._where),
            **dict.fromkeys(["identity", "convert_to_tensor"], tensor),
            "clip_by_value": self._clip,
            "clip_by_value_with_identity_grad": self._clip_but_for_gradient,
            "div": lambda x, y: self._binary(
                "/" if FLOAT in (x.dtype, y.dtype) else "//", x, y
            ),
            "gelu": lambda x, approximate=False: unary(
                "gelu_tanh" if approximate else "gelu", x
            ),
            "gelu2": lambda x: self._binary(
                "*", x, unary("sigmoid", self._binary("*", 1.702, x))
            ),
            "leaky_relu": lambda x, alpha=0.2: x.apply("leaky_relu", slope=alpha),
            "negative": lambda x: x.then(f"-{x.operand(SIGN + 1)}", SIGN),
            "logical_not": lambda x: x.then(f"not {x.operand(NOT)}", NOT),
            "reciprocal": lambda x: self._binary("/", 1, x),
            "expm1": lambda x: self._binary("-", unary("exp", x), 1),
            "squared_difference": lambda x, y: unary("square", self._binary("-", x, y)),
            "add_n": lambda inputs: reduce(partial(self._binary, "+"), inputs),
            "safe_log": self._safe_log,
            "safe_exp": self._safe_exp,
            "cast": self._cast,
            "to_float": partial(self._cast, dtype=FLOAT),
            "to_int32": partial(self._cast, dtype="int32"),
            "constant": lambda value, dtype=None: self._cast(tensor(value), dtype),
            "zeros_like": partial(self._filled, 0),
            "ones_like": partial(self._filled, 1),
            "l2_normalize": self._l2_normalize,
            "squeeze": self._squeeze,
        }

    def _axes(self, x: Value, axis: Any) -> list[Axis]:
        """Those axes of `x` that RETURNN's tensor has at these positions."""
        if axis is None:
            return list(x.axes)
        left = [a for a in self.frame.axes if a in x.axes or a not in self._gone]
        meant = find_axes(self.frame.with_axes(left), axis)
        found = partners(meant, x.axes)
        if len(found) < len(meant):
            raise Mismatch(f"{x.shape} has no axis {axis}")
        return [found[each] for each in meant]

    def _axis(self, x: Value, axis: Any) -> Axis:
        if len(found := self._axes(x, axis)) != 1:
            raise Mismatch(f"`{axis}` must mean one axis of {x.shape}")
        return found[0]

    def _binary(self, sign: str, x: Any, y: Any) -> Value:
        return self.pairing.operator(tensor(x), sign, tensor(y))

    def _call(self, name: str, x: Any, y: Any) -> Value:
        return self.pairing.function(name, tensor(x), tensor(y))

    def _where(self, condition: Value, x: Any, y: Any) -> Value:
        x, y = tensor(x), tensor(y)
        result = self.pairing.function("where", condition, x, y)
        return result.but(sparse=x.sparse or y.sparse)

    def _clip(self, t: Value, clip_value_min: Any, clip_value_max: Any) -> Value:
        if isinstance(clip_value_min, Value) or isinstance(clip_value_max, Value):
            upper = self._call("minimum", t, clip_value_max)
            return self._call("maximum", upper, clip_value_min)
        return t.apply("clip", min=clip_value_min, max=clip_value_max)

    def _clip_but_for_gradient(
        self, x: Value, clip_value_min: Any, clip_value_max: Any
    ) -> Value:
        x, bounds = self._host.named("unclipped", x), (clip_value_min, clip_value_max)
        finite = x.apply("clip", min=-_MOST_FLOAT, max=_MOST_FLOAT)
        # RETURNN gives the whole gradient to a bound that is a tensor, too.
        for bound in bounds:
            if isinstance(bound, Value):
                finite = self._binary("+", finite, bound)
        y = self._clip(x, *bounds)
        (y, finite), _ = self.pairing.align([y, finite])
        return with_gradient_of(finite, y)

    def _safe_log(
        self, x: Value, eps: float = 1e-20, use_fake_grad: bool = True
    ) -> Value:
        if use_fake_grad and not (x.before and x.before.function in _EXPONENTIALS):
            x = self._host.named("unclipped", x)
        y = safe_log(x, eps, use_fake_grad)
        return (
            y
            if x.before and x.before.function == "exp"
            else y.but(before=Before("log"))
        )

    def _safe_exp(self, x: Value, eps: float = 1e-20) -> Value:
        if not (x.before and x.before.function.startswith("log")):
            x = self._clip_but_for_gradient(x, math.log(eps), -math.log(eps))
        return unary("exp", x)

    def _cast(self, x: Value, dtype: Any) -> Value:
        return cast_to(x, dtype or x.dtype, self._host.warn)

    def _filled(self, value: int, x: Value, dtype: Any = None) -> Value:
        dtype = spec_dtype(dtype or x.dtype)
        options = {
            "shape": [x.dim(a) for a in x.axes],
            "dtype": unless(dtype, FLOAT),
        }
        y = x.then(call("constant", as_dtype(value, dtype), **options))
        return y.but(dtype=dtype, sparse=None)

    def _softmax(self, name: str, logits: Value, axis: int = -1) -> Value:
        return softmax(name, logits, self._axis(logits, axis))

    def _reduce(
        self,
        mode: str,
        input_tensor: Value,
        axis: Any = None,
        keepdims: bool = False,
        keep_dims: bool = False,
    ) -> Value:
        axes = self._axes(input_tensor, axis)
        y = reduced(mode, input_tensor, axes)
        if keepdims or keep_dims:
            self.kept += axes
            return self._kept(input_tensor, y, axes)
        self._gone += axes
        return y

    def _kept(self, x: Value, y: Value, axes: Sequence[Axis]) -> Value:
        """`y`, which is `x` reduced over `axes`, in a form that broadcasts with `x`."""
        return y

    def _arg(self, mode: str, x: Value, axis: int, output_type: Any = None) -> Value:
        axes = [self._axis(x, axis)]
        self._gone += axes
        return reduced(mode, x, axes)

    def _squeeze(self, x: Value, axis: Any) -> Value:
        for each in self._axes(x, axis):
            if each.size != 1:
                raise Mismatch(f"it squeezes an axis of {x.shape} whose size is not 1")
            x = x.apply("squeeze", axis=x.select(each)).swap(each)
            self._gone.append(each)
        return x

    def _l2_normalize(self, x: Value, axis: Any, epsilon: float = 1e-12) -> Value:
        axes = self._axes(x, axis)
        squares = self._kept(x, reduced("sum", unary("square", x), axes), axes)
        scale = unary("rsqrt", self._call("maximum", squares, epsilon))
        return self._binary("*", x, scale)
