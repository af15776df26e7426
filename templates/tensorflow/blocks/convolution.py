"""Convolutions. Their input must be zero in its padding."""

from __future__ import annotations

import itertools
import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.initializers import (
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.tensorflow.blocks.linear import Linear
from codegen.templates.tensorflow.blocks.padding import tensor_shape
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.state import State


class Conv(Linear):
    """x [batch, axes..., in] -> [batch, windows..., out]"""

    def __init__(self, init: Initializer, shape: list, **options: typing.Any) -> None:
        super().__init__(init, *shape, **options)
        self.extent = shape[:-2]  # `shape` is [size..., in, out]

    def __call__(self, x: tf.Tensor, stride: list, pad: list) -> tf.Tensor:
        rows = tensor_shape(x)[0]  # with none, kernels give wrong shapes and gradients
        pads, crops = [(0, tf.cast(rows == 0, tf.int32))], [slice(None)]
        for extent, step, (left, right) in zip(self.extent, stride, pad, strict=True):
            spare = max(extent - left - right, 0) // step + 1  # so that a window fits
            pads.append((left, right + spare * step))
            crops.append(slice(-spare))
        y = self._convolve(tf.pad(x, [*pads, (0, 0)]), stride)[tuple(crops)][:rows]
        return y if self.bias is None else tf.nn.bias_add(y, self.bias)

    def start(self, state: State, shape: list, in_dim: int) -> None:
        state["frames"] = tf.zeros([*shape, self.extent[0] - 1, in_dim])

    def step(self, x: tf.Tensor, state: State) -> tf.Tensor:
        """The next frame of a causal convolution: x [..., in] -> [..., out]"""
        window = tf.concat([state.prev("frames"), x[..., None, :]], axis=-2)
        state["frames"] = window[..., 1:, :]
        window = tf.reshape(window, [-1, *window.shape[-2:]])
        rows = tensor_shape(window)[0]  # as in `__call__`
        window = tf.pad(window, [(0, tf.cast(rows == 0, tf.int32)), (0, 0), (0, 0)])
        y = self._convolve(window, [1])[:rows]
        y = y if self.bias is None else tf.nn.bias_add(y, self.bias)
        return tf.reshape(y, [*tensor_shape(x)[:-1], y.shape[-1]])

    def _convolve(self, x: tf.Tensor, stride: list) -> tf.Tensor:
        return tf.nn.convolution(x, self.weight, stride)


class DepthwiseConv(Conv):
    """A convolution along one axis that filters each channel alone."""

    def _convolve(self, x: tf.Tensor, stride: list) -> tf.Tensor:
        weight = tf.reshape(self.weight, [*self.extent, 1, x.shape[-1], -1])
        x = tf.expand_dims(x, 2)  # time as the height is much faster than as the width
        y = tf.nn.depthwise_conv2d(x, weight, [1, *stride, *stride, 1], "VALID")
        return tf.squeeze(y, 2)


class SlicedConv(Conv):
    """A convolution from slices. On a CPU, TensorFlow's own may lack the gradient
    for groups or dilation.
    """

    def __init__(
        self, init: Initializer, shape: list[int], dilation: list, **options: typing.Any
    ) -> None:
        super().__init__(init, shape, **options)
        sizes = zip(shape[:-2], dilation, strict=True)
        self.extent = [(size - 1) * gap + 1 for size, gap in sizes]
        self.dilation = dilation

    def _slices(self, x: tf.Tensor, stride: list) -> list[tf.Tensor]:
        """For each place in the window, what all the windows have there."""
        axes = [
            [slice(i, i + 1 - extent or None, step) for i in range(0, extent, gap)]
            for extent, step, gap in zip(
                self.extent, stride, self.dilation, strict=True
            )
        ]
        return [x[(slice(None), *index)] for index in itertools.product(*axes)]

    def _convolve(self, x: tf.Tensor, stride: list) -> tf.Tensor:
        windows = tf.stack(self._slices(x, stride), axis=-2)
        *outer, size, in_dim = tensor_shape(windows)
        width, out_dim = self.weight.shape[-2:]
        groups = in_dim // width
        windows = tf.reshape(windows, [-1, size, groups, width])
        weight = tf.reshape(self.weight, [size, width, groups, out_dim // groups])
        y = tf.einsum("nkgi,kigo->ngo", windows, weight)
        return tf.reshape(y, [*outer, out_dim])


class SlicedDepthwiseConv(SlicedConv):
    """Filters each channel alone, as a sum of shifted slices: XLA fuses that."""

    def _convolve(self, x: tf.Tensor, stride: list) -> tf.Tensor:
        weights = tf.unstack(tf.reshape(self.weight, [-1, x.shape[-1]]))
        pairs = zip(self._slices(x, stride), weights, strict=True)
        return tf.add_n([frames * weight for frames, weight in pairs])


class TransposedConv(tf.Module):
    """x [batch, axes..., in] -> [batch, upsampled axes..., out]"""

    def __init__(
        self,
        init: Initializer,
        shape: list[int],  # size..., in, out
        bias: bool = True,
        weight_init: typing.Callable = glorot_uniform_init,
        bias_init: typing.Callable = zeros_init,
    ) -> None:
        super().__init__()
        self.weight = init.weight("weight", shape, weight_init)
        self.bias = init.weight("bias", shape[-1:], bias_init) if bias else None

    def __call__(self, x: tf.Tensor, stride: list, pad: list) -> tf.Tensor:
        x = tf.pad(x, [(0, 0), *[(0, 1)] * len(stride), (0, 0)])  # no axis may be empty
        batch, *lengths, _ = tensor_shape(x)
        *sizes, _, out_dim = self.weight.shape
        shape, crops = [batch], [slice(None)]
        for i, (left, right) in enumerate(pad):
            shape.append(lengths[i] * stride[i] + max(sizes[i] - stride[i], 0))
            crops.append(slice(left, -right - stride[i]))
        weight = tf.linalg.matrix_transpose(self.weight)
        y = tf.nn.conv_transpose(x, weight, [*shape, out_dim], stride, "VALID")
        y = tf.reshape(y, [*shape, out_dim])[tuple(crops)]
        return y if self.bias is None else tf.nn.bias_add(y, self.bias)
