"""For `torch.compile` and `torch.export`."""

import typing

import torch
from torch import Tensor


def has_values(x: Tensor) -> bool:
    """Whether Python can read them. While a graph is traced, it cannot."""
    return not (torch.compiler.is_compiling() or x.is_meta)


def is_eager_on_cpu(x: Tensor) -> bool:
    """Whether code may depend on values and sizes, without waiting for a device."""
    return has_values(x) and x.is_cpu and not torch.jit.is_tracing()


def is_compiling_gradients() -> bool:
    is_compiled = torch.compiler.is_compiling() and not torch.compiler.is_exporting()
    return is_compiled and torch.is_grad_enabled()


def traced_scan(step: typing.Callable, states: typing.Any, frames: typing.Any) -> tuple:
    """A loop along axis 0 as one operator of the graph."""
    if torch.compiler.is_dynamo_compiling():
        return torch._higher_order_ops.scan(step, states, frames)
    # An export would import this file by its name, which fails if it was only executed.
    name = globals().pop("__name__", None)
    try:
        return torch._higher_order_ops.scan(step, states, frames)
    finally:
        globals()["__name__"] = name
