"""Spectra and mel filters. Other tests compare them with the programs that they follow."""

import numpy as np

from tests.conformance.entry import Entry, Input


def spectra(x, size, stride, fft_size, mode=None, left=False):
    window = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(size) / size)
    if not left:
        before = (fft_size - size) // 2
        window = np.pad(window, (before, fft_size - size - before))
    if mode:
        x = np.pad(x, fft_size // 2, mode if len(x) else "constant")
    starts = range(0, len(x) - len(window) + 1, stride)
    frames = [np.fft.rfft(x[i : i + len(window)] * window, fft_size) for i in starts]
    return np.reshape(np.array(frames, complex), [-1, fft_size // 2 + 1])


def mel(power, count, rate, low, high):
    mels = np.linspace(*(2595 * np.log10(1 + f / 700) for f in (low, high)), count + 2)
    corners = 700 * (10 ** (mels / 2595) - 1)
    hertz = np.linspace(0, rate / 2, power.shape[1])
    filters = [np.interp(hertz, corners[n : n + 3], [0, 1, 0]) for n in range(count)]
    return power @ np.transpose(filters)


def parts(z):
    return np.stack([z.real, z.imag], -1)


ENTRIES = [
    Entry(
        "stft",
        classes=["stft", "mel_filterbank"],
        inputs={"x": Input("batch, time")},
        lengths={"time": (13, 0, 1, 6)},
        network="""
            power: stft(x, size=4, stride=3, fft_size=8)
            zeros: stft(x, size=5, stride=2, convention=librosa, result=magnitude)
            left: stft(x, size=4, stride=1, fft_size=6, convention=returnn, result=complex)
            short: stft(x, size=6, stride=4, convention=whisper)
            mel: mel_filterbank(power, out_dim=2, sample_rate=4000, min_frequency=90)
        """,
        expected={
            "zeros": lambda x: abs(spectra(x, 5, 2, 5, "constant")),
            "left": lambda x: parts(spectra(x, 4, 1, 6, left=True)),
            "short": lambda x: abs(spectra(x, 6, 4, 6, "reflect")[:-1]) ** 2,
            "mel": lambda x: mel(
                abs(spectra(x, 4, 3, 8, "reflect")) ** 2, 2, 4000, 90, 2000
            ),
        },
        edits={
            "size": ("size=4", "size=5"),
            "stride": ("stride=3", "stride=2"),
            "fft_size": ("fft_size=8", "fft_size=9"),
            "convention": ("librosa", "torch"),
            "center": ("fft_size=8", "fft_size=8, center=false"),
            "result": ("magnitude", "power"),
            "axis": ("stft(x, size=5", "stft(expand(x, dim=vocab), axis=vocab, size=5"),
            "mel_filterbank.out_dim": ("out_dim=2", "out_dim=3"),
            "mel_filterbank.sample_rate": ("4000", "8000"),
            "mel_filterbank.min_frequency": ("=90", "=80"),
            "mel_filterbank.max_frequency": ("=90", "=90, max_frequency=900"),
            "mel_filterbank.fft_size": ("=90", "=90, fft_size=9, convention=returnn"),
            "mel_filterbank.convention": ("=90", "=90, convention=librosa"),
        },
    )
]
