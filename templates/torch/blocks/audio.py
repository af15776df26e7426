"""From samples to spectra."""

import math

import numpy
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from codegen.templates.torch.blocks.elementwise import widened
from codegen.templates.torch.blocks.selection import take_positions


def pad_samples(
    x: Tensor, lens: Tensor, padding: tuple[int, int], reflect: bool = False
) -> Tensor:
    """x [batch, time], with zeros or a reflection beyond each sequence's own ends"""
    before, after = padding
    size = max(before + x.shape[1] + after, 0)
    positions = torch.arange(size, device=x.device)[None] - before
    lens = lens[:, None]
    if reflect:
        period = (2 * (lens - 1)).clamp(min=1)
        positions = positions.abs() % period
        positions = torch.minimum(positions, period - positions)
    return take_positions(x, torch.where(positions < lens, positions, -1))


def windowed_fft(frames: Tensor, window_size: int, fft_size: int) -> Tensor:
    """frames [..., samples] -> [..., bins, 2], with a Hann window in their middle"""
    frames = widened(frames)
    *outer, samples = frames.shape
    places = torch.arange(window_size, dtype=frames.dtype, device=frames.device)
    window = (math.pi / window_size * places).sin().square()
    before = (samples - window_size) // 2
    window = F.pad(window, [before, samples - window_size - before])
    rows = (frames * window).flatten(0, -2)
    # One spare row, since the kernels take no empty tensor.
    parts = real_fft(F.pad(rows, [0, fft_size - samples, 0, 1]))
    return parts[:-1].reshape([*outer, fft_size // 2 + 1, 2])


def real_fft(rows: Tensor) -> Tensor:
    return torch.view_as_real(torch.fft.rfft(rows))


def power_spectrum(spectra: Tensor) -> Tensor:
    return spectra.square().sum(dim=-1)


def magnitude_spectrum(spectra: Tensor) -> Tensor:
    power = power_spectrum(spectra)
    is_zero = power == 0  # where the slope of the root is infinite
    return power.masked_fill(is_zero, 1).sqrt().masked_fill(is_zero, 0)


class Filterbank(nn.Module):
    """x [..., bins] -> [..., filters]"""

    def __init__(self, filters: numpy.ndarray) -> None:
        super().__init__()
        matrix = torch.tensor(filters, dtype=torch.get_default_dtype())
        self.register_buffer("filters", matrix, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        if x.device.type == "meta":  # which autocast does not know
            return x @ self.filters
        # A power spectrum has a wider range than float16.
        with torch.autocast(x.device.type, enabled=False):
            return widened(x) @ widened(self.filters)
