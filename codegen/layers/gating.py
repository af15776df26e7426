"""Functions that combine several features into one."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import TensorType
from codegen.layers.declaration import Option, layer
from codegen.layers.kinds import POSITIVE, Keyword
from codegen.layers.rule import Rule
from codegen.layers.sequence import FEATURE_AXIS

_GATE = Keyword(
    *("sigmoid", "swish", "gelu", "gelu_tanh", "relu", "tanh", "identity"),
    synonyms={"silu": "swish", "copy": "identity"},
)


@layer(
    "glu",
    {
        "gate": Option(_GATE, "The function on the second half.", "sigmoid"),
        "axis": FEATURE_AXIS,
    },
)
def glu(rule: Rule) -> TensorType:
    """The gated linear unit `a * gate(b)`, where `a` and `b` are the halves of `axis`.

    `gate: swish` makes it SwiGLU, and `gate: gelu` GEGLU.
    """
    return _combine(rule, 2)


@layer(
    "maxout",
    {
        "pieces": Option(POSITIVE, "How many features give one.", 2),
        "axis": FEATURE_AXIS,
    },
)
def maxout(rule: Rule) -> TensorType:
    """`y[i] = max(x[i * pieces : (i + 1) * pieces])`, along `axis`."""
    return _combine(rule, rule.options["pieces"])


def _combine(rule: Rule, count: int) -> TensorType:
    x = rule.floats()
    axis = rule.static_axis(x)
    if axis.static_size % count:
        raise Mistake(f"`{axis.describe()}` cannot be cut into {count} equal parts")
    return x if count == 1 else x.replace(axis, rule.make("out", axis / count))
