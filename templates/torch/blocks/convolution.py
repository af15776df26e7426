"""Convolutions. Their input must be zero in its padding."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from codegen.templates.torch.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.torch.blocks.parameters import Initializer
from codegen.templates.torch.blocks.state import State
from codegen.templates.torch.blocks.tracing import is_eager_on_cpu


def make_conv(
    init: Initializer,
    in_dim: int,
    out_dim: int,
    *,
    size: list[int],
    stride: list[int] | int = 1,
    dilation: list[int] | int = 1,
    groups: int = 1,
    bias: bool = True,
    weight_init: WeightInit = glorot_uniform_init,
    bias_init: WeightInit = zeros_init,
) -> nn.Conv1d | nn.Conv2d:
    """`size`, `stride` and `dilation` have one entry for each axis."""
    kind = nn.Conv1d if len(size) == 1 else nn.Conv2d
    layer = kind(
        in_dim, out_dim, size, stride, 0, dilation, groups, bias, device="meta"
    )
    shape = [*size, in_dim // groups, out_dim]
    axes = (len(size) + 1, len(size), *range(len(size)))  # [out, in, window...]
    init.add(layer, "weight", shape, weight_init, axes=axes)
    if bias:
        init.add(layer, "bias", [out_dim], bias_init)
    return layer


def window_extent(layer: nn.Conv1d | nn.Conv2d, axis: int) -> int:
    """The frames from the first to the last of a window."""
    return (layer.kernel_size[axis] - 1) * layer.dilation[axis] + 1


def convolve(
    layer: nn.Conv1d | nn.Conv2d,
    x: Tensor,
    padding: list[tuple[int, int]] | None = None,
) -> Tensor:
    """x [batch, axes..., in] -> [batch, windows..., out], with `padding` for each axis"""
    amounts: list[int] = []
    crops = []
    for i, stride in enumerate(layer.stride):
        left, right = padding[i] if padding else (0, 0)
        least = window_extent(layer, i) - left - right
        # The kernel fails on an axis that is shorter than a window, so that gets spare
        # ones. A compiled graph cannot know, and always has them.
        may_be_short = torch.compiler.is_compiling() or x.shape[1 + i] < max(least, 1)
        spare = max(least, 0) // stride + 1 if may_be_short else 0
        amounts = [left, right + spare * stride, *amounts]
        crops.append(slice(-spare or None))
    if is_depthwise(layer) and not any(amounts) and x.numel() < 2**14:
        # On a few frames, as in a stream, a kernel takes longest to start.
        windows = x.unfold(1, layer.kernel_size[0], layer.stride[0])
        y = (windows * layer.weight[:, 0]).sum(dim=-1)
        return y if layer.bias is None else y + layer.bias
    if is_depthwise(layer) and is_eager_on_cpu(x):
        # The kernel for images with their channels last is far quicker.
        image = F.pad(x, [0, 0, *amounts])[:, None].movedim(-1, 1)
        weight, stride = layer.weight[:, :, None], (1, *layer.stride)
        y = F.conv2d(image, weight, layer.bias, stride, groups=layer.groups)[:, :, 0]
    else:
        y = layer(F.pad(x.movedim(-1, 1), amounts))
    return y[(..., *crops)].movedim(1, -1)


def is_depthwise(layer: nn.Conv1d | nn.Conv2d) -> bool:
    """Whether it filters each channel alone, along one axis without gaps."""
    keeps_apart = layer.groups == layer.in_channels == layer.out_channels
    return keeps_apart and layer.dilation == (1,)


class ConvSteps:
    """A causal convolution along the steps of a loop."""

    @staticmethod
    def start(state: State, shape: list[int], layer: nn.Conv1d) -> None:
        earlier = window_extent(layer, 0) - 1
        state["frames"] = state.new.zeros([*shape, layer.in_channels, earlier])

    @staticmethod
    def step(layer: nn.Conv1d, x: Tensor, state: State) -> Tensor:
        """x [..., in] -> [..., out]"""
        window = torch.cat([state.prev("frames"), x[..., None]], dim=-1)
        state["frames"] = window[..., 1:]
        y = layer(window.flatten(0, -3))  # [rows, out, 1]
        return y.reshape([*x.shape[:-1], layer.out_channels])


def make_transposed_conv(
    init: Initializer,
    in_dim: int,
    out_dim: int,
    *,
    size: list[int],
    stride: list[int] | int = 1,
    bias: bool = True,
    weight_init: WeightInit = glorot_uniform_init,
    bias_init: WeightInit = zeros_init,
) -> nn.ConvTranspose1d | nn.ConvTranspose2d:
    """`size` and `stride` have one entry for each axis."""
    kind = nn.ConvTranspose1d if len(size) == 1 else nn.ConvTranspose2d
    layer = kind(in_dim, out_dim, size, stride, bias=bias, device="meta")
    axes = (len(size), len(size) + 1, *range(len(size)))  # [in, out, window...]
    init.add(layer, "weight", [*size, in_dim, out_dim], weight_init, axes=axes)
    if bias:
        init.add(layer, "bias", [out_dim], bias_init)
    return layer


def upsample(
    layer: nn.ConvTranspose1d | nn.ConvTranspose2d,
    x: Tensor,
    padding: list[tuple[int, int]] | None = None,
) -> Tensor:
    """x [batch, axes..., in] -> [batch, upsampled axes..., out], less `padding`"""
    # With a spare frame no axis is empty, and the gap after the last window is there.
    y = layer(F.pad(x.movedim(-1, 1), [0, 1] * len(layer.stride)))
    crops = []
    for i, stride in enumerate(layer.stride):
        left, right = padding[i] if padding else (0, 0)
        spare = min(layer.kernel_size[i], stride)
        crops.append(slice(left, -right - spare))
    return y[(..., *crops)].movedim(1, -1)
