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


def selu(x: Tensor) -> Tensor:
    """`F.selu`, with the slope of its upper half at zero."""
    return torch.where(x < 0, F.selu(x), 1.0507009873554805 * x)


def minimum(a: Tensor | float, b: Tensor | float) -> Tensor:
    """One side may be a number. Where both are equal, `a` gets all of the gradient."""
    return torch.where((a <= b) | (a != a), a, b)  # NaN on either side wins


def maximum(a: Tensor | float, b: Tensor | float) -> Tensor:
    """One side may be a number. Where both are equal, `a` gets all of the gradient."""
    return torch.where((a >= b) | (a != a), a, b)  # NaN on either side wins


def log_add_exp(a: Tensor, b: Tensor) -> Tensor:
    """log(exp(a) + exp(b)), with a finite gradient even where both are -inf."""
    larger = torch.maximum(a, b).detach()
    is_finite = larger.isfinite()
    a = torch.where(is_finite, a - larger, 0.0)
    b = torch.where(is_finite, b - larger, 0.0)
    return larger + torch.log(a.exp() + b.exp())
