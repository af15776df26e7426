"""Triangular filters on a mel scale."""

import math

import numpy


def mel_filters(
    bins: int,
    filters: int,
    sample_rate: int = 16000,
    min_frequency: float = 0.0,
    max_frequency: float | None = None,
    fft_size: int | None = None,
    slaney: bool = False,
) -> numpy.ndarray:
    """-> [bins, filters]. HTK's have the height 1, and Slaney's an equal area."""
    # Slaney's scale is linear up to 15 mels, at 1 kHz. Then 27 mels are a factor 6.4.
    growth = math.log(6.4) / 27

    def to_mel(hertz: float) -> float:
        if not slaney:
            return math.log1p(hertz / 700)
        return hertz * 0.015 if hertz < 1000 else 15 + math.log(hertz / 1000) / growth

    def to_hertz(mel: float) -> float:
        if not slaney:
            return 700 * math.expm1(mel)
        return mel / 0.015 if mel < 15 else 1000 * math.exp(growth * (mel - 15))

    top = max_frequency or sample_rate / 2
    mels = numpy.linspace(to_mel(min_frequency), to_mel(top), filters + 2)
    corners = numpy.array([to_hertz(mel) for mel in mels])
    left, middle, right = corners[:-2], corners[1:-1], corners[2:]

    hertz = numpy.arange(bins)[:, None] * sample_rate / (fft_size or 2 * (bins - 1))
    rising = (hertz - left) / (middle - left)
    falling = (right - hertz) / (right - middle)
    triangles = numpy.minimum(rising, falling).clip(min=0)
    return triangles * 2 / (right - left) if slaney else triangles
