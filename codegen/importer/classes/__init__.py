"""The translations of RETURNN's layer classes, and the options that all of them have."""

from __future__ import annotations

from codegen.importer.classes import (  # noqa: F401  (they register themselves)
    attention,
    convolution,
    dense,
    elementwise,
    indexing,
    loops,
    normalization,
    recurrent,
    reshaping,
    sequences,
)
from codegen.importer.classes.loops import open_scope
from codegen.importer.common import check_read, declared_layout
from codegen.importer.layer import TRANSLATORS, Layer
from codegen.importer.problems import Unsupported
from codegen.importer.tensors import Value

__all__ = ["open_scope", "translate"]


def translate(layer: Layer) -> Value:
    """The layer's result. An option that nothing has read is refused."""
    name = layer.options.raw("class")
    if not isinstance(name, str):
        raise Unsupported("it needs a `class` that is a name")
    if name.lower() not in TRANSLATORS:
        raise Unsupported(f"the class `{name}` has no counterpart")
    if "#part" in layer.site.definition and name != "split":
        raise Unsupported(f"the parts of a `{name}` have no counterpart")
    x = declared_layout(layer, TRANSLATORS[name.lower()](layer))
    if options := layer.get("batch_norm", False):
        given = layer.options.inner("batch_norm") if isinstance(options, dict) else None
        x = normalization.normalized_by_batch(layer, x, given)
    layer.pass_over("size_target", because="only a loop takes its lengths from that")
    layer.initial = loops.initial_output(layer, x)
    check_read(layer)
    return x
