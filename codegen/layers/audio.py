"""From samples to spectra, in the conventions of the usual programs."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, TensorType
from codegen.dims.dim import windows
from codegen.layers.declaration import Option, layer
from codegen.layers.kinds import (
    BOOLEAN,
    NEW_DIM,
    NON_NEGATIVE,
    POSITIVE,
    Integer,
    Keyword,
)
from codegen.layers.rule import Rule
from codegen.layers.sequence import SEQUENCE_AXIS
from codegen.layers.traits import AxisUse, Options, Reaches, window_reach


def framing(options: Options) -> tuple[int, tuple[int, int]]:
    """For the settled options of an `stft`: a frame's samples, and the padding."""
    if options["convention"] == "returnn":
        return options["size"], (0, 0)
    half = options["fft_size"] // 2 if options["center"] else 0
    is_one_short = options["convention"] == "whisper"
    return options["fft_size"], (half, half - options["stride"] * is_one_short)


def _reach(options: Options) -> Reaches:
    extent, padding = framing(options)
    reach = window_reach(extent, padding, options["stride"])
    if options["center"] and options["convention"] != "librosa":  # it reflects
        most = max(reach.before, reach.after) + 1
        reach = reach._replace(before=most, after=most)
    return {options["axis"]: reach}


@layer(
    "stft",
    {
        "size": Option(Integer(least=2), "The samples in a window."),
        "stride": Option(POSITIVE, "The samples from one frame to the next."),
        "fft_size": Option(
            POSITIVE, "The size of the transform. Default: `size`.", None
        ),
        "convention": Option(
            Keyword("torch", "librosa", "whisper", "returnn"),
            "Whose frames it gives.",
            "torch",
        ),
        "center": Option(
            BOOLEAN,
            "For `torch` and `librosa`: whether `fft_size // 2` samples are added at "
            "each end. Default: true.",
            None,
        ),
        "result": Option(
            Keyword("power", "magnitude", "complex"),
            "`complex` adds a last dim for the real and the imaginary part.",
            "power",
        ),
        "axis": SEQUENCE_AXIS,
    },
    reach=_reach,
    axes=AxisUse(folds_others=True),
    is_later=True,
)
def stft(rule: Rule) -> TensorType:
    """The spectrum of each frame under a periodic Hann window, in a new last dim `bins`.

    There are `fft_size // 2 + 1` bins. Each sequence is padded at its own ends, also one
    that is shorter than its padding, which `torch.stft` refuses.

    | `convention` | Like | A frame | Padding |
    |---|---|---|---|
    | `torch` | `torch.stft` | `fft_size` samples, with the window in the middle | Reflected |
    | `librosa` | `librosa.stft` | The same | Zeros |
    | `whisper` | Whisper's features | As `torch`, without the last frame | Reflected |
    | `returnn` | `rf.stft` | `size` samples. An odd window loses its last. | None |
    """
    x, options = rule.floats(), rule.options
    axis, convention = rule.sequence_axis(x), options["convention"]
    options["fft_size"] = options["fft_size"] or options["size"]
    if options["fft_size"] < options["size"]:
        message = f"`fft_size` must be at least `size`, {options['size']}"
        raise Mistake(message, option="fft_size")
    usual = convention != "returnn"
    if options["center"] is None:
        options["center"] = usual
    elif options["center"] != usual and convention in ("whisper", "returnn"):
        message = f"`convention: {convention}` has `center: {str(usual).lower()}`"
        raise Mistake(message, option="center")
    extent, padding = framing(options)
    if axis.size is not None and axis.size + sum(padding) < extent:
        message = f"a frame of {extent} does not fit into `{axis.describe()}`"
        raise Mistake(message, option="size")
    frames = rule.derive(axis, windows(axis, extent, options["stride"], sum(padding)))
    dims = [
        *x.replace(axis, frames).dims,
        rule.make("bins", options["fft_size"] // 2 + 1),
    ]
    if options["result"] == "complex":
        dims.append(rule.make("parts", 2))
    return x.with_dims(dims)


@layer(
    "mel_filterbank",
    {
        "out_dim": Option(NEW_DIM, "The filters."),
        "sample_rate": Option(POSITIVE, "In Hz.", 16000),
        "min_frequency": Option(NON_NEGATIVE, "Where the first filter starts.", 0.0),
        "max_frequency": Option(
            NON_NEGATIVE, "Where the last one ends. Default: half the rate.", None
        ),
        "fft_size": Option(
            POSITIVE,
            "That of the `stft`, if it is odd. `torch` takes it as even.",
            None,
        ),
        "convention": Option(
            Keyword("torch", "librosa", "whisper", "returnn"),
            "Whose filters it has.",
            "torch",
        ),
    },
    axes=AxisUse(reads_features=True),
    is_later=True,
)
def mel_filterbank(rule: Rule) -> TensorType:
    """Sums the bins of a spectrum, its feature dim, under triangles on a mel scale.

    `torch` (torchaudio's `MelScale`) and `returnn` have HTK's scale, and triangles of
    height 1. `librosa` and `whisper` have Slaney's scale, and triangles of equal area.
    It takes no logarithm.
    """
    x, options = rule.floats(), rule.options
    bins, out = rule.feature(x), rule.new_dim("out_dim", "out")
    if bins is UNKNOWN:
        return x.replace(bins, out)
    even = 2 * (bins.static_size - 1)
    if not even:
        raise Mistake(f"expected the bins of an `stft`, but the input is {x}")
    if options["fft_size"] not in (None, even, even + 1):
        message = f"`fft_size` must be {even} or {even + 1}, for {bins.size} bins"
        raise Mistake(message, option="fft_size")
    if options["fft_size"] == even or options["convention"] == "torch":
        options["fft_size"] = None
    half = options["sample_rate"] / 2
    top = half if options["max_frequency"] is None else options["max_frequency"]
    if top > half:
        message = f"`max_frequency` must be at most {half:g}, half of `sample_rate`"
        raise Mistake(message, option="max_frequency")
    if options["min_frequency"] >= top:
        raise Mistake(f"`min_frequency` must be below {top:g}", option="min_frequency")
    options["max_frequency"] = None if top == half else top
    # Each pair has the same filters.
    is_slaney = options["convention"] in ("librosa", "whisper")
    options["convention"] = "librosa" if is_slaney else "torch"
    return x.replace(bins, out)
