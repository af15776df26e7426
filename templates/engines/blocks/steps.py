"""What a step needs in either of RETURNN's PyTorch engines."""

import ast

from returnn.config import get_global_config
from torch import Tensor

from codegen.templates.torch.blocks.loops import longest
from codegen.templates.torch.blocks.losses import Loss


def config_value(name: str, default: float | None = None) -> float:
    config = get_global_config()
    if config.is_typed(name):
        return config.typed_value(name)
    if config.has(name):  # from the command line
        return ast.literal_eval(config.value(name, None))
    if default is None:
        raise ValueError(f"the model has the input {name}: set it in the config")
    return default


def divisible(loss: Loss) -> Loss:
    """The engine divides by the count. A tiny one for 0 moves no mean of an epoch."""
    return Loss(loss.total * (loss.count > 0), loss.count.clamp(min=1e-9))


def unpadded(x: Tensor, *lens: Tensor) -> Tensor:
    """Cuts the axes after the batch to their longest rows, and undoes autocast."""
    for axis, along_axis in enumerate(lens, start=1):
        x = x.narrow(axis, 0, longest(along_axis))
    return x.float() if x.is_floating_point() else x
