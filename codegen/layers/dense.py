"""Layers that map the features at each position alone."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import TensorType
from codegen.layers.declaration import Option, layer
from codegen.layers.elementwise import ACTIVATION
from codegen.layers.initializers import (
    BIAS_INIT,
    INITIALIZER,
    WEIGHT_INIT,
    like_torch_embedding,
    like_torch_linear,
)
from codegen.layers.kinds import AXIS, BOOLEAN, NEW_DIM, RATE, ListOf
from codegen.layers.rule import Rule
from codegen.layers.sequence import FEATURE_AXIS
from codegen.layers.traits import AxisUse

OUT_DIM = Option(NEW_DIM, "The feature dim of the result.")
BIAS = Option(BOOLEAN, "Whether there is a `bias`.", True)


@layer(
    "linear",
    {
        "out_dim": OUT_DIM,
        "bias": BIAS,
        "activation": ACTIVATION,
        "weight_init": WEIGHT_INIT,
        "bias_init": BIAS_INIT,
    },
    has_weights=True,
    torch_initializers=like_torch_linear,
)
def linear(rule: Rule) -> TensorType:
    """`x @ weight + bias`, with `weight [in, out]` and `bias [out]`."""
    x = rule.floats()
    feature, out = rule.feature(x), rule.new_dim("out_dim", "out")
    rule.weight("weight", feature, out)
    if rule.options["bias"]:
        rule.weight("bias", out)
    return x.replace(feature, out)


@layer(
    "embedding",
    {"out_dim": OUT_DIM, "weight_init": WEIGHT_INIT},
    has_weights=True,
    torch_initializers=like_torch_embedding,
)
def embedding(rule: Rule) -> TensorType:
    """The row of `weight [vocab, out]` for each label. `vocab` is the input's `sparse`."""
    x = rule.inputs[0]
    out = rule.new_dim("out_dim", "out")
    if x.sparse is None:
        raise Mistake(
            f"an embedding needs labels, but its input is {x}",
            hint="declare the input with `sparse: DIM`, or use `linear`",
        )
    rule.weight("weight", x.sparse, out)
    return TensorType((*x.dims, out))


@layer(
    "prelu",
    {
        "axis": FEATURE_AXIS,
        "weight_init": Option(INITIALIZER, WEIGHT_INIT.doc, INITIALIZER.convert(0.25)),
    },
    has_weights=True,
    elementwise=True,
    is_later=True,
)
def prelu(rule: Rule) -> TensorType:
    """`x` if it is positive, else `weight * x`, with the slopes `weight [axis]`.

    `axis` must be static. At zero, the slope is `weight`.
    """
    x = rule.floats()
    rule.weight("weight", rule.static_axis(x))
    return x


@layer(
    "dropout",
    {
        "rate": Option(RATE, "The probability that an element becomes zero."),
        "axes": Option(
            ListOf(AXIS, may_be_empty=True),
            "The dims, besides the batch, along which the mask varies. Default: all.",
            None,
        ),
        "per_row": Option(BOOLEAN, "`false` gives all rows one mask.", True),
    },
    draws=lambda options: True,
    axes=AxisUse(alike="shared_axes"),
)
def dropout(rule: Rule) -> TensorType:
    """In training, zeroes random elements and divides the others by `1 - rate`."""
    x = rule.floats()
    varying = x.dims if rule.options["axes"] is None else rule.axes(x)
    # Settled as the dims that share a mask, since a loop's steps never do.
    rule.options["axes"] = None
    shared = tuple(d for d in x.dims if d not in varying and d.kind != "batch")
    if shared:
        rule.options["shared_axes"] = shared
    return x
