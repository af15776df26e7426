"""Trading time for memory."""

import typing

import torch
from torch import Tensor, nn

from codegen.templates.shared.blocks.replacing import TURNS, Attribute, replacing


def recompute(
    function: typing.Callable, *arguments: typing.Any, owner: nn.Module | None = None
) -> typing.Any:
    """Calls a module, its method, or a function that uses the weights of `owner`.

    Gradients run it again, so it keeps no values.
    """
    from torch.utils.checkpoint import checkpoint

    if not torch.is_grad_enabled():
        return function(*arguments)
    layer: typing.Any = owner or getattr(function, "__self__", function)
    if torch.compiler.is_compiling():
        # A recurrent layer leaves the graph, which it cannot do inside a checkpoint.
        if any(hasattr(x, "recurrent_weight") for x in layer.modules()):
            return function(*arguments)
        return checkpoint(function, *arguments, use_reentrant=False)
    as_before = list(present_attributes(layer))
    has_run = False

    def run(*arguments: typing.Any) -> typing.Any:
        nonlocal has_run
        if not has_run:
            has_run = True
            return function(*arguments)
        with TURNS.lock(), replacing(as_before):
            return function(*arguments)

    return checkpoint(run, *arguments, use_reentrant=False)


def present_attributes(layer: nn.Module) -> typing.Iterator[Attribute]:
    """The mode, any changed weights, and copies of the statistics for a run to update."""
    yield layer, "training", layer.training
    buffers = layer._buffers.items()
    yield layer, "_buffers", {
        name: x if x is None else x.clone() for name, x in buffers
    }
    for name, value in vars(layer).items():
        if isinstance(value, Tensor):
            yield layer, name, value
        elif isinstance(value, nn.Module):  # a borrowed one
            yield from present_attributes(value)
    for child in layer.children():
        yield from present_attributes(child)
