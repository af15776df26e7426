"""From samples to spectra."""

from __future__ import annotations

import math

import numpy
import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import tensor_shape
from codegen.templates.tensorflow.blocks.selection import take_positions


def pad_samples(
    x: tf.Tensor, lens: tf.Tensor, padding: tuple[int, int], reflect: bool = False
) -> tf.Tensor:
    """x [batch, time], with zeros or a reflection beyond each sequence's own ends"""
    before, after = padding
    size = tf.maximum(before + tf.shape(x)[1] + after, 0)
    positions = tf.range(size)[None] - before
    lens = lens[:, None]
    if reflect:
        period = tf.maximum(2 * (lens - 1), 1)
        positions = tf.minimum(positions % period, -positions % period)
    return take_positions(x, tf.where(positions < lens, positions, -1))


def windowed_fft(frames: tf.Tensor, window_size: int, fft_size: int) -> tf.Tensor:
    """frames [..., samples] -> [..., bins, 2], with a Hann window in their middle"""
    *outer, samples = tensor_shape(frames)
    window = tf.sin(math.pi / window_size * tf.range(window_size, dtype=frames.dtype))
    before = (samples - window_size) // 2
    window = tf.pad(window * window, [(before, samples - window_size - before)])
    rows = tf.reshape(frames * window, [-1, samples])
    # One spare row, since the kernels take no empty tensor.
    spectra = tf.signal.rfft(tf.pad(rows, [(0, 1), (0, fft_size - samples)]))
    parts = tf.stack([tf.math.real(spectra), tf.math.imag(spectra)], axis=-1)
    return tf.reshape(parts[:-1], [*outer, fft_size // 2 + 1, 2])


def power_spectrum(spectra: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(spectra * spectra, axis=-1)


def magnitude_spectrum(spectra: tf.Tensor) -> tf.Tensor:
    power = power_spectrum(spectra)
    is_zero = tf.equal(power, 0)  # where the slope of the root is infinite
    return tf.where(is_zero, 0.0, tf.sqrt(tf.where(is_zero, 1.0, power)))


class Filterbank(tf.Module):
    """x [..., bins] -> [..., filters]"""

    def __init__(self, filters: numpy.ndarray) -> None:
        super().__init__()
        self.filters = tf.constant(filters, tf.float32)

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        *outer, bins = tensor_shape(x)
        y = tf.reshape(x, [-1, bins]) @ self.filters
        return tf.reshape(y, [*outer, y.shape[-1]])
