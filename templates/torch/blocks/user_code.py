"""The check of what a user's function returns."""

import typing

import torch
from torch import Tensor

from codegen.templates.torch.blocks.inputs import dtype_name


def checked_result(
    function: str, value: typing.Any, dtype: torch.dtype, shape: list[int]
) -> Tensor:
    """What `function` returned, if it has the dtype and shape that the spec declares."""
    if not isinstance(value, Tensor):
        found = "None" if value is None else f"this {type(value).__name__}"
    else:
        # Under autocast, floats come in several sizes.
        are_floats = value.is_floating_point() and dtype.is_floating_point
        if (are_floats or value.dtype == dtype) and list(value.shape) == shape:
            return value.to(dtype)
        found = f"{dtype_name(value.dtype)} {list(value.shape)}"
    raise ValueError(f"{function} must return {dtype_name(dtype)} {shape}, not {found}")
