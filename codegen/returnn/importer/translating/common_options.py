"""The options that every layer has, and the check that none is left unread."""

from __future__ import annotations

from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.reading.option_forms import python_in
from codegen.returnn.importer.reading.options import Options
from codegen.returnn.importer.translating.inputs import with_declared_roles
from codegen.returnn.importer.translating.layer import Layer
from codegen.returnn.importer.translating.pairing import moved
from codegen.returnn.importer.translating.tensors import BATCH, Axis, Value

# Why these options of every layer cannot change what it computes.
_PASSED_OVER = {
    "they say where, when and how it runs": """param_device collocate_with extra_deps
        control_dependencies need_last encapsulate is_output_layer debug debug_print_layer_output""",
    "they only check or allow a shape": "out_shape allow_broadcast_all_sources",
    "they are read with the loss, or with a name that leads to the layer": """loss
        loss_opts loss_scale target only_on_eval only_on_search register_as_extern_data""",
    "they are read with the weights, if it has any": "L2 trainable name_scope",
    "our search computes no loss": "loss_only_on_non_search",
    "a variable of another shape is an error here": "custom_param_importer",
    "`param_dropout` earns a warning": "param_dropout_min_ndim",
    "only `via_layer` reads it, which earns a warning": "copy_output_loss_from_source_idx",
}
_TRAINING_ONLY = """darc1 spatial_smoothing param_variational_noise param_dropout
updater_opts control_dependencies_on_output""".split()
# For other classes, `out_dim` only names the dim that they make.
OUT_DIM_IS_AN_AXIS = """copy dropout activation cast scaled_grad batch_norm layer_norm
pool""".split()
_AXIS_OPTIONS = "axis axes axis1 axis2 red1 red2 var1 var2".split()


def check_read(layer: Layer) -> None:
    """Warns of the options that are lost, and refuses those that nothing has read."""
    for reason, names in _PASSED_OVER.items():
        layer.pass_over(*names.split(), because=reason)
    layer.lose(*_TRAINING_ONLY)
    _warn_of_loop_quirks(layer)
    for name in ("dropout", "from"):
        if not layer.options.given.get(name):
            layer.pass_over(name, because="there is none")
    if unread := layer.options.unread():
        raise Unsupported(f"a `{layer.class_name}` cannot be imported with {unread}")
    for message in layer.options.warnings():
        layer.warn(message)


def _warn_of_loop_quirks(layer: Layer) -> None:
    given = layer.options.given
    if layer.in_loop and any(_counts_axes(given.get(name)) for name in _AXIS_OPTIONS):
        layer.warn(
            "its axis is a number, which we count in one step; if RETURNN moves the "
            "layer out of the loop, it counts the time axis too"
        )
    if layer.class_name == "rec" and given.get("name_scope") == "" and given.get("L2"):
        layer.warn(
            "with an empty `name_scope`, RETURNN's `L2` may cover other variables than "
            "the layer's own, or none; ours covers its own"
        )


def _counts_axes(description: object) -> bool:
    """Whether it names an axis by its place from the front."""
    parts = description if isinstance(description, list) else [description]
    return any(isinstance(part, int) and part >= 0 for part in parts)


def declared_type(layer: Layer) -> Options:
    """The layer's `out_type`."""
    if python_in(layer.options.raw("out_type")) is None:
        return layer.options.inner("out_type")
    layer.warn("its `out_type` is Python, and is left out: check the result's axes")
    return Options({}, "out_type")


def declared_layout(layer: Layer, x: Value) -> Value:
    """Follows `out_type`, and checks the size that the layer claims to have."""
    declared = declared_type(layer)
    declared.pass_over("name", "vocab", because="they are for messages and for text")
    declared.pass_over("dtype", because="RETURNN checks it, and does not cast")
    if len(x.static_axes) < 2 or layer.class_name not in OUT_DIM_IS_AN_AXIS:
        layer.pass_over("out_dim", because="it names a dim, and has no axis to choose")
    size = layer.get("n_out", declared.get("dim", None))
    if declared.flag("sparse") and size and not x.is_float:
        if not x.sparse or x.sparse.size != size:
            labels = layer.new_axis(size, ())
            x = x.apply("cast", sparse=labels.name).but(dtype="int32", sparse=labels)
    elif x.sparse and not declared.flag("sparse", True):
        x = x.apply("cast", dtype=x.dtype).but(sparse=None)
    if axes := in_declared_order(x, declared):
        x = moved(x, axes)
    if axes or not declared.given.get("shape"):
        x = with_declared_roles(x, declared)
    else:
        declared.pass_over(
            "time_dim_axis", "feature_dim_axis", because="`shape` is not that of a step"
        )
    if isinstance(size, int) and x.optional_feature and x.feature.size != size:
        found = [axis for axis in x.static_axes if axis.size == size]
        if not found:
            raise Mismatch(f"it is {x.shape}, but claims {size} features")
        x = x.but(marked=found[-1])
    return x


def in_declared_order(x: Value, declared: Options) -> list[Axis]:
    """The axes of `x` as `shape` lists them, if it does."""
    rest, axes = [axis for axis in x.axes if axis != BATCH], []
    batch = declared.get("batch_dim_axis", 0)
    for size in declared.get("shape", ()):
        axis = next((axis for axis in rest if axis.size == size), None)
        if axis is None:
            return []
        rest.remove(axis)
        axes.append(axis)
    if axes and BATCH in x.axes:
        axes.insert(batch, BATCH)
    return [] if rest else axes
