"""Normalisations, most with a learnt scale and bias for each feature."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import Dim, TensorType
from codegen.layers.declaration import Option, layer
from codegen.layers.dense import BIAS
from codegen.layers.kinds import AXIS, BOOLEAN, POSITIVE, REAL, ListOf, Real
from codegen.layers.rule import Rule
from codegen.layers.sequence import FEATURE_AXIS
from codegen.layers.traits import AxisUse

_OPTIONS = {
    "axis": FEATURE_AXIS,
    # With less, the gradient at a constant frame would overflow in float32.
    "epsilon": Option(Real(least=1e-20), "What is added to the variance.", 1e-5),
    "scale": Option(BOOLEAN, "Whether there is a `scale`.", True),
    "bias": BIAS,
}


@layer("layer_norm", _OPTIONS, has_weights=True)
def layer_norm(rule: Rule) -> TensorType:
    """`(x - mean) / sqrt(variance + epsilon) * scale + bias`, along `axis`.

    The variance is the mean of `(x - mean) ** 2`. `scale [axis]` starts at 1, and
    `bias [axis]` at 0.
    """
    x = rule.floats()
    _scale_and_bias(rule, x)
    return x


@layer(
    "rms_norm",
    {**_OPTIONS, "bias": Option(BOOLEAN, BIAS.doc, False)},
    has_weights=True,
)
def rms_norm(rule: Rule) -> TensorType:
    """`x / sqrt(mean(x ** 2) + epsilon) * scale`, along `axis`, with `scale [axis]`."""
    return layer_norm.rule(rule)


@layer(
    "group_norm",
    {
        "groups": Option(POSITIVE, "Into how many runs the features are cut."),
        "axes": Option(
            ListOf(AXIS, may_be_empty=True),
            "The other dims that the statistics span. Default: all but the batch.",
            None,
        ),
        **_OPTIONS,
    },
    has_weights=True,
    axes=AxisUse(alike="axes"),
)
def group_norm(rule: Rule) -> TensorType:
    """Like `layer_norm`, but over each group of features and the real frames of `axes`.

    With a group for each feature it is instance normalisation; with `axes: []` each
    frame stands alone. It has `scale [axis]` and `bias [axis]`.
    """
    x = rule.floats()
    feature, groups = _scale_and_bias(rule, x), rule.options["groups"]
    if feature.static_size % groups:
        message = f"{groups} groups do not divide `{feature.describe()}` evenly"
        raise Mistake(message, option="groups")
    spanned = x.dims if rule.options["axes"] is None else rule.axes(x)
    rule.options["axes"] = tuple(
        dim for dim in x.dims if dim in spanned and dim not in (feature, x.batch)
    )
    return x


@layer(
    "batch_norm",
    {
        "momentum": Option(REAL, "The share of each batch in the averages.", 0.1),
        **_OPTIONS,
    },
    has_weights=True,
    mixes_rows=True,
)
def batch_norm(rule: Rule) -> TensorType:
    """`(x - mean) / sqrt(variance + epsilon) * scale + bias`, for each feature.

    In training, the statistics are those of the batch's real frames, on this replica;
    the variance is the mean of `(x - mean) ** 2`. Each call then moves the weights
    `mean` and `variance` by `momentum * (batch's - weight)`, unless it has no real
    frame. In a loop that is each step, with the rows that have not ended. Outside
    training, or with `trainable: false`, those weights are used and stay as they are.
    `scale`, `bias`, `mean` and `variance` are each `[axis]`.
    """
    x, momentum = rule.floats(), rule.options["momentum"]
    feature = _scale_and_bias(rule, x)
    if not 0 <= momentum <= 1:
        message = f"`momentum` is a share from 0 to 1, not {momentum}"
        raise Mistake(message, option="momentum")
    rule.weight("mean", feature, trainable=False)
    rule.weight("variance", feature, trainable=False)
    return x


@layer(
    "l2_normalize",
    {
        "axis": FEATURE_AXIS,
        # Its square, and the inverse of that in the gradient, must fit in float32.
        "epsilon": Option(Real(least=1e-18, below=1e18), "The least divisor.", 1e-12),
    },
)
def l2_normalize(rule: Rule) -> TensorType:
    """`x / max(sqrt(sum(x ** 2)), epsilon)` along `axis`, within each sequence's length.

    A vector of zeros stays zero, with a slope of `1 / epsilon`. `epsilon` bounds the
    norm, as in PyTorch; that of `tf.math.l2_normalize` bounds its square. A norm
    above about 1e19 overflows, and gives zeros.
    """
    x = rule.floats()
    rule.feature_axis(x)
    return x


def _scale_and_bias(rule: Rule, x: TensorType) -> Dim:
    """Settles `axis`, and declares the weights along it."""
    hint = "`group_norm` takes its statistics along a sequence"
    feature = rule.static_axis(x, hint)
    for name in ("scale", "bias"):
        if rule.options[name]:
            rule.weight(name, feature)
    return feature
