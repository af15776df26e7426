"""From samples to spectra and cepstra."""

from __future__ import annotations

import math

from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.translating.axes import find_axis
from codegen.returnn.importer.translating.classes.dense import (
    beside_features,
    with_features,
)
from codegen.returnn.importer.translating.classes.indexing import positions
from codegen.returnn.importer.translating.layer import Layer, translates
from codegen.returnn.importer.translating.pairing import (
    expand,
    feature_last,
    moved,
    squeeze,
)
from codegen.returnn.importer.translating.tensors import (
    BATCH,
    COMPLEX,
    Value,
    call,
    unless,
)


@translates("stft")
def stft(layer: Layer) -> Value:
    """Its entry holds the magnitudes, which is all that a reader may ask for."""
    layer.pass_over("use_time_mask", because="no frame reaches into the padding")
    x, size, stride = layer.input(), layer.get("frame_size"), layer.get("frame_shift")
    fft_size = layer.get("fft_size", size)
    axis = find_axis(x, layer.get("in_spatial_dims", "T"))
    if x.optional_feature:
        if x.feature.size != 1:
            raise Mismatch(f"it needs samples of one channel, and not {x.shape}")
        x = squeeze(x, x.feature)
    others = [other for other in x.axes if other not in (BATCH, axis)]
    x = moved(x, (BATCH, *others, axis))
    spectrum = x.apply(
        "stft",
        size=size,
        stride=stride,
        fft_size=unless(fft_size, size),
        convention="returnn",
        result="magnitude",
        axis=x.unless_sequence(axis),
    )
    made = layer.emit("magnitudes", spectrum.text)
    bins = layer.new_axis(fft_size // 2 + 1, x.axes, "bins")
    y = x.swap(axis, axis.resized(stride - size, over=stride, tag=layer.site.name))
    y = y.then(call("copy_dim", made, axis=call("dim_of", made), to=bins.name))
    return y.but(axes=(*y.axes, bins), marked=None, dtype=COMPLEX)


@translates("mel_filterbank")
def mel_filterbank(layer: Layer) -> Value:
    x, fft_size = layer.input().batch_major(), layer.get("fft_size", 1024)
    if x.axes != (BATCH, x.time, x.feature) or x.feature.size != fft_size // 2 + 1:
        raise Mismatch(f"it needs frames of {fft_size // 2 + 1} bins, not {x.shape}")
    out = layer.new_axis(layer.get("nr_of_filters", 80), beside_features(x))
    y = x.apply(
        "mel_filterbank",
        out_dim=out.name,
        sample_rate=unless(layer.get("sampling_rate", 16000), 16000),
        min_frequency=layer.number("f_min", 0) or None,
        max_frequency=layer.number("f_max", 0) or None,
        fft_size=fft_size if fft_size % 2 else None,
        convention="returnn",
    )
    return with_features(x, y.text, out)


@translates("dct")
def dct(layer: Layer) -> Value:
    """A product with a table of cosines, scaled as in `tf.signal.dct`."""
    x, kind = feature_last(layer.input()).batch_major(), layer.get("type", 2)
    x = moved(x, sorted(x.axes, key=lambda axis: axis == x.feature))
    size, is_orthonormal = x.feature.static_size, layer.get("norm", None) is not None
    if kind == 1 and (is_orthonormal or size < 2):
        raise Unsupported("the `type` 1 needs two features, and takes no `norm`")
    x = layer.named("input", x)
    out = layer.new_axis(size, x.axes, "cosines")
    n = expand(positions(x, x.feature), out).text
    k = positions(x, out).text
    # Each angle is `steps` of a half turn's `parts`; then what counts only in part.
    steps, parts, edge = {
        1: (f"{n} * {k}", size - 1, f"{n} % {size - 1} == 0"),
        2: (f"(2 * {n} + 1) * {k}", 2 * size, is_orthonormal and f"{k} == 0"),
        3: (f"{n} * (2 * {k} + 1)", 2 * size, f"{n} == 0"),
        4: (f"(2 * {n} + 1) * (2 * {k} + 1)", 4 * size, None),
    }[kind]
    scale = math.sqrt(2 / size) if is_orthonormal else 2.0
    share = math.sqrt(0.5) if is_orthonormal else 0.5
    factor = call("where", edge, scale * share, scale) if edge else scale
    # Whole turns are taken off in integers, since float32 would round large angles.
    cosines = f"cos({steps} % {2 * parts} * {math.pi / parts}) * {factor}"
    y = call("dot", x, layer.emit("table", cosines))
    return x.then(call("copy_dim", y, axis=out.name, to=x.dim(x.feature)))
