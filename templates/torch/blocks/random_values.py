"""Random values in training."""

from torch import Tensor, nn

from codegen.templates.torch.blocks.factory import TensorFactory


class RandomUniform(nn.Module):
    """shape -> uniform values in training, and else their mean"""

    def __init__(self, min: float = 0.0, max: float = 1.0) -> None:
        super().__init__()
        self.new = TensorFactory()
        self.min = min
        self.max = max

    def forward(self, shape: list[int], training: bool) -> Tensor:
        values = self.new.full(shape, (self.min + self.max) / 2)
        return values.uniform_(self.min, self.max) if training else values


class RandomNormal(nn.Module):
    """shape -> normal values in training, and else their mean"""

    def __init__(self, mean: float = 0.0, stddev: float = 1.0) -> None:
        super().__init__()
        self.new = TensorFactory()
        self.mean = mean
        self.stddev = stddev

    def forward(self, shape: list[int], training: bool) -> Tensor:
        values = self.new.full(shape, self.mean)
        return values.normal_(self.mean, self.stddev) if training else values


class Coin(nn.Module):
    """() -> a bool, which in training is true with the probability `rate`"""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.fraction = RandomUniform()
        self.rate = rate

    def forward(self, training: bool) -> Tensor:
        return self.fraction([], training) < (self.rate if training else 0)
