"""A convolution whose `filter` and `bias` are layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.reading.dim_tags import DimSize, dim_size
from codegen.returnn.importer.translating.axes import find_axis
from codegen.returnn.importer.translating.classes.reshaping import permuted
from codegen.returnn.importer.translating.classes.sequences import sliced
from codegen.returnn.importer.translating.layer import Layer
from codegen.returnn.importer.translating.lending import borrow
from codegen.returnn.importer.translating.pairing import arrange, in_place
from codegen.returnn.importer.translating.scopes import Site
from codegen.returnn.importer.translating.tensors import Axis, Value, call, unless


def borrowed_filter(
    layer: Layer, sizes: list[int], features: tuple[Axis, Axis], has_bias: bool
) -> list[int] | None:
    """If the layers can become its weights: the filter's axes in their order there."""
    names = {"W": layer.get("filter")}
    if has_bias and (bias := layer.get("bias", None)):
        names["bias"] = bias
    if not borrow(layer, names, has_own=has_bias and "bias" not in names):
        return None
    lender: Site = layer.lenders["W"]
    shape = enumerate(lender.options.get("shape"))
    axes = [Axis(str(i), int(n), label=getattr(n, "label", "")) for i, n in shape]
    order = _in_order(layer, Value("", tuple(axes)), sizes, features)
    return [axes.index(axis) for axis in order]


def _in_order(
    layer: Layer, kernel: Value, sizes: list[int], features: tuple[Axis, Axis]
) -> list[Axis]:
    """The axes of a filter as `[window..., in, out]`."""
    if (perm := layer.get("filter_perm", None)) is not None:
        permuted(kernel, perm)  # RETURNN checks it, and then goes by the dims
    inputs, out = features
    groups = layer.get("groups", 1)
    label = layer.options.given.get("out_dim")
    wanted: list[tuple[Any, int]] = [
        (label if dim_size(label) else "", out.static_size),
        (inputs.label if groups == 1 else "", inputs.static_size // groups),
        *((n.label if isinstance(n, DimSize) else "", n) for n in reversed(sizes)),
    ]
    labels = {axis.label for axis in kernel.axes} - {""}
    named = {label: find_axis(kernel, label) for label, _ in wanted if label in labels}
    left, found = [a for a in kernel.axes if a not in named.values()], []
    for place, (label, size) in enumerate(wanted):
        alike = [axis for axis in left if axis.size == size]
        if label in named:
            found.append(named[label])
            continue
        # The window's axes keep their order. Features are sure only by size.
        if not alike or (place < 2 and size > 1 and alike[1:]):
            raise Mismatch(
                f"cannot tell the window, the input and the output in its `filter` "
                f"{kernel.shape}"
            )
        found.append(alike[-1])
        left.remove(alike[-1])
    if left or len(set(found)) < len(found):
        raise Mismatch(f"its `filter` {kernel.shape} does not fit its window {sizes}")
    return found[::-1]


def filtered(
    layer: Layer,
    x: Value,
    axes: Sequence[Axis],
    slides: Sequence[tuple[int, int, int, tuple[int, int]]],
    out: Axis,
) -> Value:
    """The product of each window with a computed filter.

    Args:
        slides: For each axis, the window's size, stride, dilation and padding.
    """
    if layer.get("groups", 1) != 1:
        raise Unsupported("with `groups`, its `filter` must be a `variable` of its own")
    kernel = layer.read(layer.get("filter"))
    sizes = [size for size, *_ in slides]
    *window, inputs, outputs = _in_order(layer, kernel, sizes, (x.feature, out))
    # Fresh dims for all, since the filter may share some with the input.
    feature, taken = x.feature, [*x.axes, *kernel.axes, out]
    result = x

    def fresh(size: int, stem: str) -> Axis:
        taken.append(layer.new_axis(int(size), taken, stem))
        return taken[-1]

    def copied(y: Value, old: Axis, new: Axis) -> Value:
        return y.apply("copy_dim", axis=y.select(old), to=new.name).swap(old, new)

    summed = []
    for axis, taps, slide in zip(axes, window, slides, strict=True):
        size, stride, gap, (left, right) = slide
        extent = (size - 1) * gap + 1
        frames = fresh(extent, "window")
        steps = axis.resized(
            left + right - extent + stride, over=stride, tag=layer.site.name
        )
        x = in_place(x, axis).apply(
            "window",
            axis=x.unless_sequence(axis),
            size=frames.name,
            stride=unless(stride, 1),
            padding=[left, right] if left or right else None,
        )
        x, result = x.swap(axis, steps, frames), result.swap(axis, steps)
        if extent > size:
            place = x.axes.index(frames)
            x = sliced(layer, x, frames, None, None, gap)
            summed.append(fresh(size, "taps"))
            x = copied(x, x.axes[place], summed[-1])
        else:
            summed.append(frames)
        kernel = copied(kernel, taps, summed[-1])
    channels = fresh(out.static_size, "filters")
    kernel = copied(kernel, outputs, channels)
    x = layer.named("windows", x)
    kernel = layer.pairing.rename(kernel, inputs, feature, x)
    text = call("dot", x, kernel, reduce=x.select_all([*summed, feature]))
    kept = [axis for axis in x.axes if axis not in (*summed, feature)]
    y = copied(x.then(text).but(axes=(*kept, channels), marked=None), channels, out)
    return arrange(y, result.swap(feature, out).axes)
