"""Functions of single values that PyTorch lacks, or has in another form."""

import torch
import torch.nn.functional as F
from torch import Tensor


def widened(x: Tensor) -> Tensor:
    """`x` in at least float32, for what autocast's dtypes are too coarse for."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def saturate_cast(x: Tensor, dtype: torch.dtype) -> Tensor:
    """`x` as integers, with the nearest that they have for a value past their ends."""
    ends = torch.iinfo(dtype)
    if not x.is_floating_point():
        return x.clamp(ends.min, ends.max).to(dtype)
    x = widened(x)
    y = x.to(dtype).masked_fill(x >= float(ends.max), ends.max)
    return y.masked_fill(x <= float(ends.min), ends.min)


def unchanged(x: Tensor) -> Tensor:
    return x


def gelu_tanh(x: Tensor) -> Tensor:
    return F.gelu(x, approximate="tanh")


def minimum(a: Tensor | float, b: Tensor | float) -> Tensor:
    """`torch.minimum`, of which one side may be a number."""
    if torch.is_tensor(a) and torch.is_tensor(b):
        return torch.minimum(a, b)
    return torch.clamp(a, max=b) if torch.is_tensor(a) else torch.clamp(b, max=a)


def maximum(a: Tensor | float, b: Tensor | float) -> Tensor:
    """`torch.maximum`, of which one side may be a number."""
    if torch.is_tensor(a) and torch.is_tensor(b):
        return torch.maximum(a, b)
    return torch.clamp(a, min=b) if torch.is_tensor(a) else torch.clamp(b, min=a)


def log_add_exp(a: Tensor, b: Tensor) -> Tensor:
    """log(exp(a) + exp(b)), with a finite gradient even where both are -inf."""
    larger = torch.maximum(a, b).detach()
    is_finite = larger.isfinite()
    a = torch.where(is_finite, a - larger, 0.0)
    b = torch.where(is_finite, b - larger, 0.0)
    return larger + torch.log(a.exp() + b.exp())
