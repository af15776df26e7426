"""Normalisations. Those with weights have the features on the last axis."""

import torch
from torch import Tensor, nn

from codegen.templates.torch.blocks.elementwise import widened
from codegen.templates.torch.blocks.initializers import ones_init, zeros_init
from codegen.templates.torch.blocks.parameters import Initializer
from codegen.templates.torch.blocks.tracing import is_eager_on_cpu


def add_scale_and_bias(
    layer: nn.Module, init: Initializer, dim: int, scale: bool, bias: bool
) -> None:
    layer.register_parameter("weight", None)
    layer.register_parameter("bias", None)
    if scale:
        init.add(layer, "scale", [dim], ones_init, attribute="weight")
    if bias:
        init.add(layer, "bias", [dim], zeros_init)


def make_layer_norm(
    init: Initializer,
    dim: int,
    *,
    epsilon: float = 1e-5,
    scale: bool = True,
    bias: bool = True,
) -> nn.LayerNorm:
    layer = nn.LayerNorm(dim, epsilon, scale or bias, bias)
    add_scale_and_bias(layer, init, dim, scale, bias)
    return layer


def scaled_and_shifted(layer: nn.Module, x: Tensor) -> Tensor:
    """`x * weight + bias`, with those of the two that the layer has."""
    x = x if layer.weight is None else x * layer.weight
    return x if layer.bias is None else x + layer.bias


class RmsNorm(nn.RMSNorm):
    """Scales the features of each position, and leaves their mean."""

    def __init__(
        self,
        init: Initializer,
        dim: int,
        *,
        epsilon: float = 1e-5,
        scale: bool = True,
        bias: bool = True,
    ) -> None:
        super().__init__(dim, epsilon, scale)
        add_scale_and_bias(self, init, dim, scale, bias)

    def forward(self, x: Tensor) -> Tensor:
        if is_eager_on_cpu(x) and x.dtype == torch.float32 and self.bias is None:
            return super().forward(x)
        mean_square = widened(x).square().mean(dim=-1, keepdim=True)
        y = x * torch.rsqrt(mean_square + self.eps)
        return scaled_and_shifted(self, y).to(x.dtype)


class GroupNorm(nn.Module):
    """Normalises each group of features, over it and the `real` frames of `axes`."""

    def __init__(
        self,
        init: Initializer,
        dim: int,
        *,
        epsilon: float = 1e-5,
        scale: bool = True,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.epsilon = epsilon
        add_scale_and_bias(self, init, dim, scale, bias)

    def forward(
        self, x: Tensor, real: Tensor | bool = True, *, groups: int, axes: list[int]
    ) -> Tensor:
        weights = frame_weights(x, real)[..., None]  # [..., 1, 1]
        members = x.shape[-1] // groups
        grouped = widened(x).unflatten(-1, [groups, members])
        grouped = torch.where(weights > 0, grouped, 0.0)
        axes = [*axes, -1]
        count = members * weights.sum(axes, keepdim=True).clamp(min=1)
        centred = grouped - grouped.sum(axes, keepdim=True) / count
        variance = (weights * centred).square().sum(axes, keepdim=True) / count
        y = centred * torch.rsqrt(variance + self.epsilon)
        return scaled_and_shifted(self, y.flatten(-2)).to(x.dtype)


def frame_weights(x: Tensor, real: Tensor | bool) -> Tensor:
    """x [..., dim] -> [..., 1], with ones for the `real` frames and else zeros"""
    return widened(x.new_ones([*x.shape[:-1], 1])) * real


class BatchNorm(nn.Module):
    """Uses the statistics of the `real` frames in training, else their averages.

    Unlike in PyTorch's own, `running_var` is the average of the biased variance.
    """

    def __init__(
        self,
        init: Initializer,
        dim: int,
        *,
        momentum: float = 0.1,
        epsilon: float = 1e-5,
        scale: bool = True,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.momentum = momentum
        self.epsilon = epsilon
        self.is_frozen = not init.trainable
        add_scale_and_bias(self, init, dim, scale, bias)
        for name, attribute, first in (
            ("mean", "running_mean", zeros_init),
            ("variance", "running_var", ones_init),
        ):
            init.add(self, name, [dim], first, attribute=attribute, is_statistic=True)

    def forward(self, x: Tensor, real: Tensor | bool, training: bool) -> Tensor:
        if training and not self.is_frozen:
            centred, variance = self._measure(x, real)
        else:
            centred = widened(x) - self.running_mean
            variance = self.running_var
        y = centred * torch.rsqrt(variance + self.epsilon)
        return scaled_and_shifted(self, y).to(x.dtype)

    def _measure(self, x: Tensor, real: Tensor | bool) -> tuple[Tensor, Tensor]:
        """Gives `x` less its mean, and its variance [dim]. It updates the averages."""
        weights = frame_weights(x, real)
        x = torch.where(weights > 0, widened(x), 0.0)
        count = weights.sum()
        dim = x.shape[-1]
        mean = x.reshape([-1, dim]).sum(dim=0) / count.clamp(min=1)
        centred = x - mean
        squares = (weights * centred.square()).reshape([-1, dim])
        variance = squares.sum(dim=0) / count.clamp(min=1)

        with torch.no_grad():
            # A batch without frames changes nothing.
            rate = self.momentum * count.sign()
            self.running_mean.add_(rate * (mean - self.running_mean))
            self.running_var.add_(rate * (variance - self.running_var))
        return centred, variance


def l2_normalize(x: Tensor, axis: int = -1, epsilon: float = 1e-12) -> Tensor:
    squares = widened(x).square().sum(axis, keepdim=True)
    # The bound comes before the root, whose slope at 0 is infinite.
    return (x / squares.clamp(min=epsilon**2).sqrt()).to(x.dtype)
