"""From samples to spectra."""

from __future__ import annotations

from codegen.layers.audio import framing
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Setting
from codegen.lowering.sequences import along
from codegen.pycode.build import call
from codegen.pycode.tree import Expression


@lowers("stft", options="size stride fft_size convention center result axis")
def stft(op: Op) -> Code:
    options, axis = op.options, op.options["axis"]
    size, convention, result = options["size"], options["convention"], options["result"]
    extent, padding = framing(options)
    made = [dim for dim in op.node.type.dims if dim not in op.x.without(axis)]
    if convention == "returnn":
        size -= size % 2

    def transform(samples: Expression, lens: Expression) -> Expression:
        if options["center"]:
            reflect = convention != "librosa" or None
            amounts = Setting(padding, "padding")
            samples = call("pad_samples", samples, lens, amounts, reflect=reflect)
        frames = call(
            "sliding_windows",
            samples,
            Setting(extent, "frame_size"),
            op.option("stride"),
        )
        spectra = call(
            "windowed_fft",
            frames,
            window_size=Setting(size, "window_size"),
            fft_size=op.option("fft_size"),
        )
        return spectra if result == "complex" else call(f"{result}_spectrum", spectra)

    return along(op, op.x, (axis,), transform, made)


@lowers(
    "mel_filterbank",
    options="out_dim sample_rate min_frequency max_frequency fft_size convention",
)
def mel_filterbank(op: Op) -> Code:
    filters = call(
        "mel_filters",
        op.size(op.x.dims[-1]),
        op.option("out_dim"),
        **op.changed("sample_rate", "min_frequency", "max_frequency", "fft_size"),
        slaney=op.options["convention"] == "librosa" or None,
    )
    return call(op.block("Filterbank", filters), op.x)
