"""Tensors that come from no other tensor."""

import torch
from torch import Tensor, nn


class TensorFactory(nn.Module):
    """Makes tensors on the model's device, by default in its dtype for floats."""

    def __init__(self) -> None:
        super().__init__()
        # `.to()` and `.double()` change this, and no checkpoint holds it.
        self.register_buffer("example", torch.empty(0), persistent=False)

    @property
    def device(self) -> torch.device:
        return self.example.device

    @property
    def dtype(self) -> torch.dtype:
        return self.example.dtype

    def zeros(self, shape: list[int], dtype: torch.dtype | None = None) -> Tensor:
        return self.example.new_zeros(shape, dtype=dtype)

    def full(
        self, shape: list[int], value: float, dtype: torch.dtype | None = None
    ) -> Tensor:
        return self.example.new_full(shape, value, dtype=dtype)

    def tensor(self, value: float | list, dtype: torch.dtype | None = None) -> Tensor:
        if isinstance(value, list):
            return torch.tensor(value, dtype=dtype or self.dtype, device=self.device)
        return self.example.new_full([], value, dtype=dtype)  # no copy from the host

    def arange(self, size: int) -> Tensor:
        return torch.arange(size, dtype=torch.int32, device=self.device)

    def one_hot(self, indices: Tensor, size: int) -> Tensor:
        """indices [...] -> [..., size], with only zeros for one that is out of range"""
        places = torch.arange(size, device=self.device)
        return (indices[..., None] == places).to(self.dtype)
