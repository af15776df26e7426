"""Layers without weights that look along one axis."""

from __future__ import annotations

from codegen.dims import TensorType
from codegen.layers.declaration import Option, layer
from codegen.layers.kinds import AXIS
from codegen.layers.rule import Rule

SEQUENCE_AXIS = Option(AXIS, "The axis. Default: the only dynamic dim.", None)
FEATURE_AXIS = Option(AXIS, "The axis. Default: the feature dim.", None)


@layer("softmax", {"axis": FEATURE_AXIS}, reduces=True)
def softmax(rule: Rule) -> TensorType:
    """`exp(x) / sum(exp(x))` along `axis`, within each sequence's length."""
    x = rule.floats()
    rule.feature_axis(x)
    return x


@layer("log_softmax", {"axis": FEATURE_AXIS}, reduces=True)
def log_softmax(rule: Rule) -> TensorType:
    """`x - log(sum(exp(x)))` along `axis`, within each sequence's length."""
    return softmax.rule(rule)


@layer("last", {"axis": SEQUENCE_AXIS})
def last(rule: Rule) -> TensorType:
    """The last frame of each sequence, or zero for an empty one."""
    x = rule.inputs[0]
    return x.replace(rule.sequence_axis(x))
