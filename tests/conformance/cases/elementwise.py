"""Operators and functions of single values."""

import math

import numpy as np

from tests.conformance.entry import Entry, Input
from tests.helpers.reference import linear, sigmoid

POSITIVE = Input(values=lambda rng, shape: rng.uniform(0.5, 2.0, shape))
WIDE = Input(values=lambda rng, shape: rng.uniform(-8.0, 8.0, shape))
# Exact halves, where rules of rounding differ.
HALVES = Input(values=lambda rng, shape: rng.integers(-6, 7, shape) / 2)
INTEGERS = Input(dtype="int32")
FLAGS = Input(dtype="bool")

erf = np.vectorize(math.erf, otypes=[float])


def softplus(x):
    return np.log(1 + np.exp(x))


def elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * (np.exp(x) - 1))


def gelu_tanh(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def functions(name, x, references, **options):
    """An entry for classes that are called with `x` alone."""
    return Entry(
        name,
        classes=list(references),
        inputs={"x": x},
        network="\n".join(f"{f}_x: {f}(x)" for f in references),
        expected={f"{f}_x": reference for f, reference in references.items()},
        **options,
    )


def operators(name, inputs, table, classes=None):
    """An entry from rows of output name: (expression, reference)."""
    return Entry(
        name,
        classes=classes or list(table),
        inputs=inputs,
        network="\n".join(f"{key}_y: {text}" for key, (text, _) in table.items()),
        expected={f"{key}_y": reference for key, (_, reference) in table.items()},
    )


ENTRIES = [
    functions(
        "activations",
        WIDE,
        {
            "relu": lambda x: np.maximum(x, 0),
            "relu6": lambda x: np.clip(x, 0, 6),
            "leaky_relu": lambda x: np.where(x > 0, x, 0.01 * x),
            "gelu": lambda x: x / 2 * (1 + erf(x / math.sqrt(2))),
            "gelu_tanh": gelu_tanh,
            "swish": lambda x: x * sigmoid(x),
            "silu": lambda x: x * sigmoid(x),
            "mish": lambda x: x * np.tanh(softplus(x)),
            "elu": elu,
            "selu": lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772),
            "softplus": softplus,
            "softsign": lambda x: x / (1 + abs(x)),
            "sigmoid": sigmoid,
            "log_sigmoid": lambda x: np.log(sigmoid(x)),
            "tanh": lambda x: np.tanh(x),
            "abs": lambda x: abs(x),
            "sin": lambda x: np.sin(x),
            "cos": lambda x: np.cos(x),
            "identity": lambda x: x,
        },
        edits={"leaky_relu.slope": ("leaky_relu(x)", "leaky_relu(x, slope=0.2)")},
    ),
    functions(
        "powers_and_logarithms",
        POSITIVE,
        {
            "exp": lambda x: np.exp(x),
            "log": lambda x: np.log(x),
            "log1p": lambda x: np.log(1 + x),
            "sqrt": lambda x: x**0.5,
            "rsqrt": lambda x: x**-0.5,
            "square": lambda x: x * x,
        },
    ),
    functions(
        "rounding",
        HALVES,
        {
            "sign": lambda x: np.sign(x),
            "floor": lambda x: np.floor(x),
            "ceil": lambda x: np.ceil(x),
            "round": lambda x: np.round(x),
            "stop_gradient": lambda x: x,
        },
        differentiable=False,  # these inputs sit right on the jumps
    ),
    Entry(
        "clip",
        classes=["clip", "leaky_relu"],
        network="""
            both: clip(x, min=-0.5, max=0.25)
            leaky: leaky_relu(x, slope=0.2)
        """,
        expected={
            "both": lambda x: np.clip(x, -0.5, 0.25),
            "leaky": lambda x: np.where(x > 0, x, 0.2 * x),
        },
        edits={"min": ("min=-0.5", "min=-1"), "max": ("max=0.25", "max=1")},
    ),
    operators(
        "arithmetic",
        {"x": Input(), "p": POSITIVE, "row": Input("batch, feature")},
        {
            "add": ("x + row", lambda x, row: x + row),
            "subtract": ("row - x", lambda x, row: row - x),
            "multiply": ("x * p", lambda x, p: x * p),
            "divide": ("x / p", lambda x, p: x / p),
            "floor_divide": ("x // p", lambda x, p: x // p),
            "modulo": ("x % p", lambda x, p: x % p),
            "power": ("p ** x", lambda x, p: p**x),
            "logaddexp": ("logaddexp(x, row)", lambda x, row: np.logaddexp(x, row)),
            "negative": ("-x", lambda x: -x),
            "minimum": ("minimum(x, row)", lambda x, row: np.minimum(x, row)),
            "maximum": ("maximum(x, 0.5)", lambda x: np.maximum(x, 0.5)),
        },
    ),
    operators(
        "comparisons_and_logic",
        {"i": INTEGERS, "j": INTEGERS, "a": FLAGS, "b": FLAGS},
        {
            "equal": ("i == j", lambda i, j: i == j),
            "not_equal": ("i != j", lambda i, j: i != j),
            "less": ("i < j", lambda i, j: i < j),
            "less_equal": ("i <= j", lambda i, j: i <= j),
            "greater": ("i > j", lambda i, j: i > j),
            "greater_equal": ("i >= j", lambda i, j: i >= j),
            "logical_and": ("a and b", lambda a, b: a & b),
            "logical_or": ("a or b", lambda a, b: a | b),
            "logical_not": ("not a", lambda a: ~a),
        },
    ),
    operators(
        "promotion",
        {"x": Input(), "i": INTEGERS, "a": FLAGS},
        {
            "masked": ("x * a", lambda x, a: x * a),
            "shifted": ("i + x", lambda i, x: i + x),
            "scaled": ("0.5 * i", lambda i: 0.5 * i),
            "halved": ("i / 2", lambda i: i / 2),
            "floored": ("i // 3", lambda i: i // 3),
            "remainder": ("i % 3", lambda i: i % 3),
            "compared": ("i < 0.5", lambda i: i < 0.5),
        },
        classes=["add", "multiply", "divide", "floor_divide", "modulo", "less"],
    ),
    # At the zeros of the padding, these functions or their slopes are infinite. Neither
    # may reach the gradient of a weight, before them or after them.
    Entry(
        "poles_in_the_padding",
        classes=["log", "rsqrt", "divide", "sqrt"],
        inputs={"p": POSITIVE},
        network="""
            after: {class: linear, from: log(p) + rsqrt(p) + 1 / p, out_dim: 2}
            before: {class: linear, from: p, out_dim: 2, bias: false}
            root: sqrt(square(before))
        """,
        expected={
            "after": lambda p, w: linear(np.log(p) + p**-0.5 + 1 / p, w, "after"),
            "root": lambda p, w: abs(linear(p, w, "before", bias=False)),
        },
    ),
]
