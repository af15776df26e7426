"""Classes that shape the graph rather than compute, and the options of every layer."""

from __future__ import annotations

from codegen.dims import TensorType
from codegen.layers.declaration import Option, layer
from codegen.layers.kinds import BOOLEAN, NEW_DIM, POSITIVE, TENSOR, TEXT, ListOf
from codegen.layers.rule import Rule
from codegen.layers.tuning import TUNING_OPTIONS

COMMON_OPTIONS = {
    "from": Option(TENSOR, "The input: an expression, or a list of them.", None),
    "repeat": Option(POSITIVE, "Chains this many instances.", None),
    "shared": Option(BOOLEAN, "Whether those all have the first one's weights.", False),
    "weights_of": Option(TEXT, "The layer whose weights this one uses.", None),
    "checkpoint_name": Option(TEXT, "The name to keep in its weights' paths.", None),
    "trainable": Option(BOOLEAN, "`false` freezes its weights.", True),
    "initial": Option(
        TENSOR, "What `prev:` gives at the first step. Default: 0.", None
    ),
    "shape": Option(
        ListOf(NEW_DIM, may_be_empty=True),
        "The dims of what `prev:` gives, where nothing else settles them.",
        None,
    ),
    **TUNING_OPTIONS,
}


@layer("eval", {"expr": Option(TENSOR, "The expression.")}, arity=0)
def evaluate(rule: Rule) -> TensorType:
    """The long form of a layer that is an expression, for one that needs options."""
    return rule.inputs[0]


@layer(
    "subnetwork",
    {"inputs": Option(ListOf(TEXT), "Its names for the entries of `from`.", ("data",))},
    arity=None,
)
def subnetwork(rule: Rule) -> TensorType:
    """The layers under `network`, which also see the layers around them.

    Its result is its layer `output`. `from` is optional.
    """
    return rule.inputs[0]
