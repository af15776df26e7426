"""For `torch.compile` and `torch.export`."""

import typing

import torch
from torch import Tensor


def has_values(x: Tensor) -> bool:
    """Whether Python can read them. While a graph is traced, it cannot."""
    return not (torch.compiler.is_compiling() or x.is_meta)


def traced(operator: typing.Callable, *arguments: typing.Any) -> typing.Any:
    """Calls one of PyTorch's operators that take functions into a graph."""
    if torch.compiler.is_dynamo_compiling():
        return operator(*arguments)
    # An export would import this file by its name, which fails if it was only executed.
    name = globals().pop("__name__", None)
    try:
        return operator(*arguments)
    finally:
        globals()["__name__"] = name
