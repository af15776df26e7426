"""Vectors that stand for positions. Inside a loop, these layers count its steps."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import Dim, TensorType, as_dim
from codegen.layers.declaration import Option, layer
from codegen.layers.initializers import WEIGHT_INIT, like_torch_embedding
from codegen.layers.kinds import INTEGER, NATURAL, POSITIVE, Keyword, Real
from codegen.layers.rule import Rule
from codegen.layers.sequence import SEQUENCE_AXIS
from codegen.layers.traits import AxisUse

BASE = Real(least=1)


def axis_and_feature(
    rule: Rule, x: TensorType, has_step_form: bool = True
) -> tuple[Dim, Dim]:
    """Settles the sequence axis, which must not be the feature dim."""
    feature = rule.feature(x)
    axis = rule.sequence_axis(x, has_step_form=has_step_form)
    if axis == feature:
        raise Mistake(f"`{feature}` is the feature dim, not a sequence", option="axis")
    return axis, feature


@layer(
    "positional_encoding",
    {
        "axis": SEQUENCE_AXIS,
        "layout": Option(
            Keyword("interleaved", "concatenated"),
            "The order and the frequencies of the sines and cosines.",
            "interleaved",
        ),
        "base": Option(BASE, "About the longest wavelength, over 2 pi.", 10000.0),
        "offset": Option(INTEGER, "The position of the first frame.", 0),
    },
    axes=AxisUse(reads_features=True),
)
def positional_encoding(rule: Rule) -> TensorType:
    """Sinusoids of each position `p`, with the dims of `x`. They are not added to it.

    - `interleaved` (Vaswani et al. 2017): elements `2 * n` and `2 * n + 1` are the sine
      and the cosine of `p * base ** (-2 * n / size)`.
    - `concatenated` (RETURNN, Whisper): with `half = size // 2`, elements `n` and
      `half + n` are those of `p * base ** (-n / max(half - 1, 1))`. An odd size ends
      in a zero.
    """
    x = rule.floats()
    axis_and_feature(rule, x)
    return rule.with_batch(x) if rule.stepwise else x


@layer(
    "positional_embedding",
    {
        "max_length": Option(POSITIVE, "The number of positions that are learned."),
        "axis": SEQUENCE_AXIS,
        "offset": Option(NATURAL, "The position of the first frame.", 0),
        "weight_init": WEIGHT_INIT,
    },
    has_weights=True,
    torch_initializers=like_torch_embedding,
)
def positional_embedding(rule: Rule) -> TensorType:
    """A learned vector for each position, with the dims of `x`. It is not added to it.

    Position `p` gets row `min(p, max_length - 1)` of `weight [max_length, feature]`.
    """
    x = rule.floats()
    axis, feature = axis_and_feature(rule, x)
    max_length = rule.options["max_length"]
    needed = rule.options["offset"] + (axis.size or 1)
    if needed > max_length:
        raise Mistake(
            f"`max_length` is {max_length}, but `{axis.describe()}` and `offset` need "
            f"at least {needed} positions",
            option="max_length",
        )
    rule.weight("weight", as_dim(max_length), feature)
    return rule.with_batch(x) if rule.stepwise else x
