"""Weights by path, and their keys in a `state_dict`."""

import copy
import hashlib
import typing

import torch
from torch import Tensor, nn

from codegen.templates.torch.blocks.initializers import WeightInit


class Weight(typing.NamedTuple):
    """Where the model has one array of a weights file."""

    layer: nn.Module
    attribute: str
    key: str  # in a `state_dict`
    axes: tuple[int, ...]  # for each axis of the tensor, its place in that array
    is_trainable: bool  # as the spec says

    @property
    def tensor(self) -> Tensor:
        """The layer's own, even while a call shows it a changed one."""
        own = self.layer._parameters.get(self.attribute)
        return getattr(self.layer, self.attribute) if own is None else own

    def as_stored(self) -> Tensor:
        """A view of the tensor, with its axes as the file has them."""
        return self.tensor.detach().movedim(tuple(range(len(self.axes))), self.axes)


class Initializer:
    """Makes the weights under one path; `init / "name"` goes one level down.

    `keys` has the key for each name in a path that cannot be an attribute's.
    """

    def __init__(self, seed: int, keys: dict[str, str] | None = None) -> None:
        self.root = self
        self.seed = seed
        self.keys = keys or {}
        self.prefix = ""
        self.trainable = True
        self.weights: dict[str, Weight] = {}
        self.layers: dict[str, list[nn.Module]] = {}  # all that use each path
        self.user_modules: set[nn.Module] = set()

    def __truediv__(self, name: str | int) -> "Initializer":
        child = copy.copy(self)
        child.prefix += f"{name}."
        return child

    def frozen(self) -> "Initializer":
        """The same path, but the weights made under it are not trained."""
        twin = copy.copy(self)
        twin.trainable = False
        return twin

    def add(
        self,
        layer: nn.Module,
        name: str,
        shape: list[int],
        init: WeightInit,
        *,
        attribute: str | None = None,
        axes: tuple[int, ...] | None = None,
        is_statistic: bool = False,
    ) -> None:
        """Gives `layer` the weight at this path. `name` and `shape` are as in a file."""
        users = self.layers.setdefault(self.prefix, [])
        if layer not in users:
            users.append(layer)
            share_tensors(users[0], layer)
        path = self.prefix + name
        if path in self.weights:
            return
        axes = axes or tuple(range(len(shape)))
        attribute = attribute or name
        key = self.key_of(attribute)
        weight = Weight(
            layer, attribute, key, axes, self.trainable and not is_statistic
        )
        self.weights[path] = weight
        value = self._draw(path, shape, init).permute(weight.axes)
        value = value.clone(memory_format=torch.contiguous_format)
        if is_statistic:
            layer.register_buffer(weight.attribute, value)
        else:
            setattr(layer, weight.attribute, nn.Parameter(value, self.trainable))

    def key_of(self, attribute: str) -> str:
        return ".".join([*self._keys_of(self.prefix), attribute])

    def seed_of(self, path: str) -> int:
        """A number that depends only on the model's seed and on `path`."""
        digest = hashlib.sha256(f"{self.seed} {path!r}".encode()).digest()
        return int.from_bytes(digest[:8], "little")

    def _keys_of(self, prefix: str) -> list[str]:
        return [self.keys.get(name, name) for name in prefix[:-1].split(".")]

    def _draw(self, path: str, shape: list[int], init: WeightInit) -> Tensor:
        generator = torch.Generator().manual_seed(self.seed_of(path))
        with torch.device("cpu"):
            value = init(shape, generator)
        return value.to(torch.get_default_device())

    def arrange(self, model: nn.Module) -> None:
        """Gives each weight one key, and all an order, that follow from the paths."""
        places = {
            layer: (parent, name)
            for parent in model.modules()
            for name, layer in parent.named_children()
        }
        for prefix, layers in sorted(self.layers.items()):
            *outer, key = self._keys_of(prefix)
            home = module_at(model, outer)
            # A layer that was renamed, or that shares weights, stands somewhere else.
            for layer in layers:
                parent, name = places[layer]
                if parent is not home or name != key:
                    parent._modules[name] = Borrowed(layer, ".".join([*outer, key]))
            share_tensors(layers[0], home._modules.setdefault(key, layers[0]))
        for module in set(model.modules()) - self.user_modules:
            # Numbers go by their value.
            order = sorted(
                module._modules, key=lambda key: (len(key) * key.isdecimal(), key)
            )
            module._modules = {key: module._modules[key] for key in order}


def share_tensors(owner: nn.Module, other: nn.Module) -> None:
    """With the same dicts, both layers see a tensor that `.to()` or loading replaces."""
    other._parameters = owner._parameters
    other._buffers = owner._buffers


def module_at(model: nn.Module, keys: list[str]) -> nn.Module:
    """The module under these keys. Where there is none, it adds an empty one."""
    for key in keys:
        model = model._modules.setdefault(key, nn.Module())
    return model


class Borrowed(nn.Module):
    """Stands for a layer whose weights have their keys at `home` in the model."""

    def __init__(self, layer: nn.Module, home: str) -> None:
        super().__init__()
        self.home = home
        self.__dict__["borrowed"] = layer  # as a submodule, it would get keys here too

    def __getattr__(self, name: str) -> typing.Any:
        if name == "borrowed":  # in a copy that is still being made
            raise AttributeError(name)
        return getattr(self.borrowed, name)

    def extra_repr(self) -> str:
        return self.home

    def forward(self, *arguments: typing.Any, **keywords: typing.Any) -> Tensor:
        if self.borrowed.training != self.training:  # `train()` does not reach it
            self.borrowed.train(self.training)
        return self.borrowed(*arguments, **keywords)
