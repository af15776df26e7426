"""The translations of RETURNN's layer classes, and the options that all of them have."""

from __future__ import annotations

from typing import Any

from codegen.diagnostics import quoted_list
from codegen.importer.axes import find_axis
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
from codegen.importer.layer import TRANSLATORS, Layer
from codegen.importer.options import python_in
from codegen.importer.pairing import moved
from codegen.importer.problems import Mismatch, Unsupported
from codegen.importer.tensors import BATCH, Axis, Value

__all__ = ["open_scope", "translate"]

# Read elsewhere, or about where and when RETURNN computes a layer, not what.
_PASSED_OVER = """class from n_out out_type out_shape out_dim target loss loss_opts
loss_scale loss_only_on_non_search is_output_layer only_on_eval only_on_search trainable
L2 param_device name_scope register_as_extern_data collocate_with extra_deps need_last
encapsulate custom_param_importer debug debug_print_layer_output param_dropout_min_ndim
allow_broadcast_all_sources copy_output_loss_from_source_idx""".split()
_TRAINING_ONLY = """darc1 spatial_smoothing param_variational_noise param_dropout
updater_opts control_dependencies_on_output""".split()


def translate(layer: Layer) -> Value:
    """The layer's result. An option that nothing has read is refused."""
    name = layer.class_name
    if not isinstance(name, str):
        raise Unsupported("it needs a `class` that is a name")
    if name.lower() not in TRANSLATORS:
        raise Unsupported(f"the class `{name}` has no counterpart")
    if "#part" in layer.site.definition and name != "split":
        raise Unsupported(f"the parts of a `{name}` have no counterpart")
    x = _declared_layout(layer, TRANSLATORS[name.lower()](layer))
    if options := layer.get("batch_norm", False):
        given = options if isinstance(options, dict) else {}
        x = normalization.normalized_by_batch(layer, x, given)
    if (target := layer.get("size_target", None)) and x.time and name != "rec":
        y = layer.target(target)
        x = layer.pairing.rename(x, x.time, y.time_axis, y)
    layer.initial = loops.initial_output(layer, x)
    layer.ignore(*_PASSED_OVER)
    layer.lose(*_TRAINING_ONLY)
    unread = [key for key in sorted(layer.unread) if not _is_off(layer, key)]
    if unread:
        raise Unsupported(f"a `{name}` cannot be imported with {quoted_list(unread)}")
    return x


def _is_off(layer: Layer, option: str) -> bool:
    value = layer.site.definition[option]
    return value is None or (option == "dropout" and not value)


def _declared_layout(layer: Layer, x: Value) -> Value:
    """Follows `out_type`, and checks the size that the layer claims to have."""
    given = layer.site.definition
    declared = {} if python_in(given.get("out_type")) else layer.get("out_type", {})
    size = given.get("n_out", declared.get("dim"))
    if declared.get("sparse") and not x.sparse and size and x.dtype != "float32":
        labels = layer.new_axis(size, ())
        x = x.apply("cast", sparse=labels.name).but(dtype="int32", sparse=labels)
    if axes := _in_declared_order(x, declared):
        x = moved(x, axes)
        if (place := declared.get("time_dim_axis")) is not None:
            x = x.but(time=find_axis(x, place))
    if isinstance(size, int) and x.optional_feature and x.feature.size != size:
        found = [axis for axis in x.static_axes if axis.size == size]
        if not found:
            raise Mismatch(f"it is {x.shape}, but claims {size} features")
        x = x.but(marked=found[-1])
    return x


def _in_declared_order(x: Value, declared: dict[str, Any]) -> list[Axis]:
    """The axes of `x` as `shape` lists them, if it does."""
    rest, axes = [axis for axis in x.axes if axis != BATCH], []
    for size in declared.get("shape") or ():
        axis = next((axis for axis in rest if axis.size == size), None)
        if axis is None:
            return []
        rest.remove(axis)
        axes.append(axis)
    if axes and BATCH in x.axes:
        axes.insert(declared.get("batch_dim_axis") or 0, BATCH)
    return [] if rest else axes
