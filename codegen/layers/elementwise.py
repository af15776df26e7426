"""Operators and functions that work on each element alone."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from codegen.diagnostics import Mistake
from codegen.dims import TensorType
from codegen.dims.pending import recording
from codegen.dims.tensor_type import FLOAT, INTEGER_ENDS
from codegen.layers.declaration import (
    CLASSES,
    LayerClass,
    Option,
    ShapeRule,
    declare,
    layer,
)
from codegen.layers.kinds import REAL, Keyword
from codegen.layers.rule import Rule
from codegen.layers.traits import AxisUse


@layer("copy", elementwise=True, axes=AxisUse(takes_any_rank=True))
def copy(rule: Rule) -> TensorType:
    """Its input. With a list in `from`, their concatenation."""
    return rule.inputs[0]


@layer("stop_gradient", elementwise=True, axes=AxisUse(takes_any_rank=True))
def stop_gradient(rule: Rule) -> TensorType:
    """Its input, but no gradient flows back through it."""
    return rule.inputs[0]


def _arithmetic(rule: Rule) -> TensorType:
    return TensorType(rule.broadcast(), rule.promote(least="int32"))


def _division(rule: Rule) -> TensorType:
    return TensorType(rule.broadcast(), rule.promote(least=FLOAT))


def _power(rule: Rule) -> TensorType:
    exponent = rule.inputs[1].constant
    is_natural = isinstance(exponent, int) and exponent >= 0
    return _arithmetic(rule) if is_natural else _division(rule)


def _equality(rule: Rule) -> TensorType:
    rule.whole_numbers_as_integers()
    rule.promote()
    return TensorType(rule.broadcast(), "bool")


def _ordering(rule: Rule) -> TensorType:
    rule.whole_numbers_as_integers()
    return _arithmetic(rule).with_dtype("bool")


def _logic(rule: Rule) -> TensorType:
    for operand in rule.inputs:
        if operand.dtype not in ("bool", "?"):
            raise Mistake(
                f"`and`, `or` and `not` need bool operands, not {operand.dtype}",
                hint="compare it, as in `x != 0`",
            )
    return TensorType(rule.broadcast(), "bool")


def _real_function(rule: Rule) -> TensorType:
    return rule.floats()


def _signed_function(rule: Rule) -> TensorType:
    return TensorType(rule.inputs[0].dims, rule.promote(least="int32"))


def power(base: float, exponent: float) -> float:
    """`base ** exponent`, but never a complex number or a huge integer."""
    result = math.pow(base, exponent)
    is_whole = isinstance(base, int) and isinstance(exponent, int) and exponent >= 0
    return base**exponent if is_whole else result


# For each class: its symbol in expressions, its rule, and its value on numbers.
_OPERATORS: dict[str, tuple[str, ShapeRule, Callable[..., Any]]] = {
    "add": ("+", _arithmetic, operator.add),
    "subtract": ("-", _arithmetic, operator.sub),
    "multiply": ("*", _arithmetic, operator.mul),
    "divide": ("/", _division, operator.truediv),
    "floor_divide": ("//", _arithmetic, operator.floordiv),
    "modulo": ("%", _arithmetic, operator.mod),
    "power": ("**", _power, power),
    "equal": ("==", _equality, operator.eq),
    "not_equal": ("!=", _equality, operator.ne),
    "less": ("<", _ordering, operator.lt),
    "less_equal": ("<=", _ordering, operator.le),
    "greater": (">", _ordering, operator.gt),
    "greater_equal": (">=", _ordering, operator.ge),
    "logical_and": ("and", _logic, lambda a, b: bool(a and b)),
    "logical_or": ("or", _logic, lambda a, b: bool(a or b)),
}
_WITH_POLES = "divide floor_divide modulo power exp log log1p sqrt rsqrt".split()
# By symbol and number of operands.
OPERATORS: dict[tuple[str, int], LayerClass] = {}


def _declare(name: str, rule: ShapeRule, doc: str, **traits: Any) -> LayerClass:
    if traits.get("fold"):
        traits["fold"] = recording(name, traits["fold"])
    traits |= {"elementwise": True, "has_poles": name in _WITH_POLES}
    return declare(LayerClass(name, rule, doc, broadcasts=("from",), **traits))


for _name, (_symbol, _rule, _fold) in _OPERATORS.items():
    OPERATORS[_symbol, 2] = _declare(
        _name, _rule, f"`a {_symbol} b`.", arity=2, fold=_fold
    )
OPERATORS["-", 1] = _declare("negative", _signed_function, "`-x`.", fold=operator.neg)
OPERATORS["not", 1] = _declare("logical_not", _logic, "`not x`.", fold=operator.not_)
_declare("minimum", _arithmetic, "The smaller of `a` and `b`.", arity=2, fold=min)
_declare("maximum", _arithmetic, "The larger of `a` and `b`.", arity=2, fold=max)
_declare("logaddexp", _division, "`log(exp(a) + exp(b))`, without overflow.", arity=2)
_declare("abs", _signed_function, "`|x|`.", fold=abs)
_declare("sign", _signed_function, "-1, 0 or 1, with the sign of `x`.")
_declare("square", _signed_function, "`x * x`.", fold=lambda x: x * x)

# For each function: its formula, and its value on a number if options may use it.
_FUNCTIONS: dict[str, tuple[str, Callable[[float], float] | None]] = {
    "relu": ("`max(x, 0)`.", None),
    "relu6": ("`min(max(x, 0), 6)`.", None),
    "gelu": ("`x * (1 + erf(x / sqrt(2))) / 2`.", None),
    "gelu_tanh": ("`x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2`.", None),
    "swish": ("`x * sigmoid(x)`.", None),
    "mish": ("`x * tanh(softplus(x))`.", None),
    "elu": ("`x` if it is positive, else `exp(x) - 1`.", None),
    "selu": ("`1.0507 * x` if it is positive, else `1.7581 * (exp(x) - 1)`.", None),
    "softplus": ("`log(1 + exp(x))`.", None),
    "softsign": ("`x / (1 + abs(x))`.", None),
    "sigmoid": ("`1 / (1 + exp(-x))`.", None),
    "log_sigmoid": ("`log(sigmoid(x))`, without underflow.", None),
    "tanh": ("The hyperbolic tangent.", None),
    "exp": ("`e ** x`.", math.exp),
    "log": ("The natural logarithm.", math.log),
    "log1p": ("`log(1 + x)`, exact for small `x`.", None),
    "sqrt": ("The square root.", math.sqrt),
    "rsqrt": ("`1 / sqrt(x)`.", lambda x: 1 / math.sqrt(x)),
    "floor": ("`x` rounded down, as a float.", lambda x: float(math.floor(x))),
    "ceil": ("`x` rounded up, as a float.", lambda x: float(math.ceil(x))),
    "round": ("`x` rounded, halves to even, as a float.", lambda x: float(round(x))),
    "sin": ("The sine.", None),
    "cos": ("The cosine.", None),
}
for _name, (_doc, _number_function) in _FUNCTIONS.items():
    _declare(_name, _real_function, _doc, fold=_number_function)

# Other spellings of a class. They are resolved at once, so they hash alike.
SYNONYMS = {
    "silu": "swish",
    "identity": "copy",
    "min": "minimum",
    "max": "maximum",
    "sum": "reduce_sum",
    "mean": "reduce_mean",
}


def built_in(name: str) -> LayerClass | None:
    """The class that has this name, or this synonym."""
    return CLASSES.get(SYNONYMS.get(name, name))


@layer(
    "leaky_relu",
    {"slope": Option(REAL, "The slope below zero.", 0.01)},
    elementwise=True,
)
def leaky_relu(rule: Rule) -> TensorType:
    """`x` if it is positive, else `slope * x`."""
    return rule.floats()


@layer(
    "clip",
    {
        "min": Option(REAL, "The lower bound.", -math.inf),
        "max": Option(REAL, "The upper bound.", math.inf),
    },
    elementwise=True,
)
def clip(rule: Rule) -> TensorType:
    """`x`, limited to the range from `min` to `max`."""
    low, high = rule.options["min"], rule.options["max"]
    if low > high:
        raise Mistake(f"`min` ({low}) is above `max` ({high})", option="min")
    is_whole = all(math.isinf(bound) or bound.is_integer() for bound in (low, high))
    dtype = rule.promote(least="int32" if is_whole else FLOAT)
    end = INTEGER_ENDS.get(dtype, math.inf)
    for option, bound, is_past in ("min", low, low >= end), ("max", high, high <= -end):
        if is_past and not math.isinf(bound):
            raise Mistake(
                f"`{option}` is {bound:g}, too far out for {dtype}", option=option
            )
    return TensorType(rule.inputs[0].dims, dtype)


_ACTIVATIONS = Keyword(
    *_FUNCTIONS,
    *("abs", "square", "leaky_relu", "softmax", "log_softmax", "copy"),
    synonyms={name: SYNONYMS[name] for name in ("silu", "identity")},
)
_ACTIVATIONS.description = "a function of one input, such as `relu` or `softmax`"
ACTIVATION = Option(_ACTIVATIONS, "A function that is applied to the result.", None)
