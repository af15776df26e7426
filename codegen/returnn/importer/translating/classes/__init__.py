"""The translations of RETURNN's layer classes, and the options that all of them have."""

from __future__ import annotations

from codegen.returnn.importer.problems import Foreign, Unsupported
from codegen.returnn.importer.reading.option_forms import python_in
from codegen.returnn.importer.translating.classes import (
    attention,  # noqa: F401
    audio,  # noqa: F401
    branches,  # noqa: F401
    constants,  # noqa: F401
    convolution,  # noqa: F401
    dense,  # noqa: F401
    elementwise,  # noqa: F401
    indexing,  # noqa: F401
    loops,  # noqa: F401
    masking,  # noqa: F401
    normalization,  # noqa: F401
    recurrent,  # noqa: F401
    reshaping,  # noqa: F401
    search,  # noqa: F401
    sequences,  # noqa: F401
)
from codegen.returnn.importer.translating.common_options import (
    check_read,
    declared_layout,
)
from codegen.returnn.importer.translating.dim_labels import with_named_dims
from codegen.returnn.importer.translating.layer import TRANSLATORS, Layer
from codegen.returnn.importer.translating.lending import borrow_layer_outputs
from codegen.returnn.importer.translating.scopes import Scope, Site
from codegen.returnn.importer.translating.tensors import Value
from codegen.returnn.importer.translating.walk import Walk


def open_scope(walk: Walk, site: Site) -> Scope:
    return loops.open_scope(Layer(walk, site))


def translate(walk: Walk, site: Site) -> Value:
    """The layer's result. An option that nothing has read is refused."""
    layer = Layer(walk, site)
    name = layer.options.raw("class")
    if python := python_in(name):
        raise Foreign(f"its `class` is Python (`{python}`)")
    if not isinstance(name, str):
        raise Unsupported("it needs a `class` that is a name")
    is_helper = name in ("#picked", "#positions")
    if name.lower() not in TRANSLATORS or (is_helper and not site.scope.picks_frames):
        raise Foreign(f"the class `{name}` has no counterpart")
    if "#part" in layer.site.definition and name != "split":
        raise Unsupported(f"the parts of a `{name}` have no counterpart")
    borrow_layer_outputs(layer)
    x = with_named_dims(layer, TRANSLATORS[name.lower()](layer))
    x = declared_layout(layer, x)
    if options := layer.get("batch_norm", False):
        given = layer.options.inner("batch_norm") if isinstance(options, dict) else None
        x = normalization.normalized_by_batch(layer, x, given)
    layer.pass_over("size_target", because="only a loop takes its lengths from that")
    layer.initial = loops.initial_output(layer, x)
    check_read(layer)
    return layer.commit(x)
