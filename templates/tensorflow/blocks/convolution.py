"""Convolutions. Their input must be zero in its padding."""

from __future__ import annotations

import itertools

import tensorflow as tf

from codegen.templates.tensorflow.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.tensorflow.blocks.padding import Size, tensor_shape
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.products import product
from codegen.templates.tensorflow.blocks.state import State


class Conv(tf.Module):
    """x [batch, axes..., in] -> [batch, windows..., out]

    `size`, `stride`, `padding` and `dilation` have one entry for each axis.
    """

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int,
        *,
        size: list[int],
        stride: list[int] | None = None,
        padding: list[tuple[int, int]] | None = None,
        dilation: list[int] | None = None,
        groups: int = 1,
        bias: bool = True,
        weight_init: WeightInit = glorot_uniform_init,
        bias_init: WeightInit = zeros_init,
    ) -> None:
        super().__init__()
        self.in_dim = in_dim
        self.stride = stride or [1] * len(size)
        self.padding = padding or [(0, 0)] * len(size)
        self.dilation = dilation or [1] * len(size)
        # The frames from the first to the last of a window.
        self.extent = [(n - 1) * self.dilation[i] + 1 for i, n in enumerate(size)]
        shape = [*size, in_dim // groups, out_dim]
        self.weight = init.weight("weight", shape, weight_init)
        self.bias = init.weight("bias", [out_dim], bias_init) if bias else None

    def __call__(
        self, x: tf.Tensor, padding: list[tuple[int, int]] | None = None
    ) -> tf.Tensor:
        """With another `padding` than its own, each axis must have room for a window."""
        if padding:
            return self._padded_convolution(x, padding, [])
        # Kernels fail on an axis that is shorter than a window, so each gets spare ones.
        paddings = []
        crops = []
        for i, (left, right) in enumerate(self.padding):
            spare = max(self.extent[i] - left - right, 0) // self.stride[i] + 1
            paddings.append((left, right + spare * self.stride[i]))
            crops.append(slice(-spare))
        return self._padded_convolution(x, paddings, crops)

    def start(self, state: State, shape: list[Size]) -> None:
        state["frames"] = tf.zeros([*shape, self.extent[0] - 1, self.in_dim])

    def step(self, x: tf.Tensor, state: State) -> tf.Tensor:
        """The next frame of a causal convolution: x [..., in] -> [..., out]"""
        window = tf.concat([state.prev("frames"), x[..., None, :]], axis=-2)
        state["frames"] = window[..., 1:, :]
        window = tf.reshape(window, [-1, self.extent[0], self.in_dim])
        y = self._padded_convolution(window, [(0, 0)], [])
        return tf.reshape(y, [*tensor_shape(x)[:-1], y.shape[-1]])

    def _padded_convolution(
        self, x: tf.Tensor, paddings: list[tuple[int, int]], crops: list[slice]
    ) -> tf.Tensor:
        # An empty batch gets a spare row: kernels would give wrong shapes and gradients.
        rows = tensor_shape(x)[0]
        spare_rows = tf.cast(rows == 0, tf.int32)
        y = self._convolve(tf.pad(x, [(0, spare_rows), *paddings, (0, 0)]))
        y = y[(slice(None), *crops)][:rows]
        return y if self.bias is None else tf.nn.bias_add(y, self.bias)

    def _convolve(self, x: tf.Tensor) -> tf.Tensor:
        return product(x, self.weight, tf.nn.convolution, strides=list(self.stride))


class DepthwiseConv(Conv):
    """A convolution along one axis that filters each channel alone."""

    def _convolve(self, x: tf.Tensor) -> tf.Tensor:
        (size,) = self.extent
        (stride,) = self.stride
        weight = tf.reshape(self.weight, [size, 1, self.in_dim, -1])
        x = tf.expand_dims(x, 2)  # time as the height is much faster than as the width
        y = tf.nn.depthwise_conv2d(x, weight, [1, stride, stride, 1], "VALID")
        return tf.squeeze(y, 2)


class SlicedConv(Conv):
    """A convolution from slices.

    On a CPU, TensorFlow's own may lack the gradient for groups or dilation.
    """

    def _slices(self, x: tf.Tensor) -> list[tf.Tensor]:
        """For each place in the window, what all the windows have there."""
        by_axis = []
        for i, extent in enumerate(self.extent):
            places = range(0, extent, self.dilation[i])
            by_axis.append(
                [slice(n, n + 1 - extent or None, self.stride[i]) for n in places]
            )
        return [x[(slice(None), *index)] for index in itertools.product(*by_axis)]

    def _convolve(self, x: tf.Tensor) -> tf.Tensor:
        windows = tf.stack(self._slices(x), axis=-2)  # [batch, windows..., place, in]
        *outer, places, _ = tensor_shape(windows)
        group_dim, out_dim = self.weight.shape[-2:]
        groups = self.in_dim // group_dim
        windows = tf.reshape(windows, [-1, places, groups, group_dim])
        weight = tf.reshape(self.weight, [places, group_dim, groups, out_dim // groups])
        y = tf.einsum("npgi,pigo->ngo", windows, weight)
        return tf.reshape(y, [*outer, out_dim])


class SlicedDepthwiseConv(SlicedConv):
    """Filters each channel alone, as a sum of shifted slices: XLA fuses that."""

    def _convolve(self, x: tf.Tensor) -> tf.Tensor:
        weights = tf.unstack(tf.reshape(self.weight, [-1, self.in_dim]))
        pairs = zip(self._slices(x), weights, strict=True)
        return tf.add_n([frames * weight for frames, weight in pairs])


class TransposedConv(tf.Module):
    """x [batch, axes..., in] -> [batch, upsampled axes..., out]

    `size`, `stride` and `padding`, which is cut off, have one entry for each axis.
    """

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int,
        *,
        size: list[int],
        stride: list[int] | None = None,
        padding: list[tuple[int, int]] | None = None,
        bias: bool = True,
        weight_init: WeightInit = glorot_uniform_init,
        bias_init: WeightInit = zeros_init,
    ) -> None:
        super().__init__()
        self.stride = stride or [1] * len(size)
        self.padding = padding or [(0, 0)] * len(size)
        self.weight = init.weight("weight", [*size, in_dim, out_dim], weight_init)
        self.bias = init.weight("bias", [out_dim], bias_init) if bias else None

    def __call__(
        self, x: tf.Tensor, padding: list[tuple[int, int]] | None = None
    ) -> tf.Tensor:
        # No axis may be empty, so each gets a spare frame.
        x = tf.pad(x, [(0, 0), *[(0, 1)] * len(self.stride), (0, 0)])
        batch, *lengths, _ = tensor_shape(x)
        *size, _, out_dim = self.weight.shape
        upsampled = []
        crops = []
        for i, (left, right) in enumerate(padding or self.padding):
            overlap = max(size[i] - self.stride[i], 0)
            upsampled.append(lengths[i] * self.stride[i] + overlap)
            crops.append(slice(left, -right - self.stride[i]))

        shape = [batch, *upsampled, out_dim]
        weight = tf.linalg.matrix_transpose(self.weight)
        y = tf.nn.conv_transpose(x, weight, shape, list(self.stride), "VALID")
        y = tf.reshape(y, shape)[(slice(None), *crops)]
        return y if self.bias is None else tf.nn.bias_add(y, self.bias)
