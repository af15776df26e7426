"""A user's own module as a layer."""

import typing

import torch
from torch import nn

from codegen.templates.torch.blocks.parameters import Initializer, Weight, share_tensors


def make_user_module(init: Initializer, make: typing.Callable) -> nn.Module:
    """What `make()` gives, with all of its `state_dict` under the layer's path."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(init.seed_of(init.prefix))
        module = make()
    if not isinstance(module, nn.Module):
        raise TypeError(f"{type(module).__name__} must be an nn.Module")
    if not init.trainable:
        module.requires_grad_(False)
        module.register_forward_pre_hook(keep_statistics)
    init.user_modules.update(module.modules())

    users = init.layers.setdefault(init.prefix, [])
    users.append(module)
    for first, own in zip(users[0].modules(), module.modules(), strict=True):
        share_tensors(first, own)
    for name, tensor in module.state_dict(keep_vars=True).items():
        if nn.parameter.is_lazy(tensor):
            raise ValueError(f"{type(module).__name__} must make {name} in `__init__`")
        holder, _, attribute = name.rpartition(".")
        layer = module.get_submodule(holder)
        axes = tuple(range(tensor.ndim))
        weight = Weight(layer, attribute, init.key_of(name), axes, tensor.requires_grad)
        init.weights.setdefault(init.prefix + name, weight)
    return module


def keep_statistics(module: nn.Module, inputs: tuple) -> None:
    module.eval()
