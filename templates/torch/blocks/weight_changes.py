"""Adapters, noise and dropout on weights."""

import contextlib
import functools
import math
import typing

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from codegen.templates.shared.blocks.patterns import path_matches
from codegen.templates.shared.blocks.replacing import TURNS, Attribute, replacing
from codegen.templates.torch.blocks.initializers import fan_in_uniform_init, zeros_init
from codegen.templates.torch.blocks.parameters import Initializer


class Adapter:
    """weight -> weight + scale * lora_a @ lora_b, after Hu et al. 2021"""

    def __init__(self, init: Initializer, path: str, rank: int, scale: float) -> None:
        weight = init.weights[path]
        folder, _, name = path.rpartition(".")
        self.layer = weight.layer
        self.stem = name.removesuffix("weight")
        self.shape = weight.as_stored().shape
        self.axes = weight.axes
        self.scale = scale
        *rows, columns = self.shape
        add = functools.partial((init / folder).add, self.layer, axes=(1, 0))
        add(f"{self.stem}lora_a", [math.prod(rows), rank], fan_in_uniform_init)
        add(f"{self.stem}lora_b", [rank, columns], zeros_init)

    def __call__(self, weight: Tensor, training: bool) -> Tensor:
        a = getattr(self.layer, f"{self.stem}lora_a")  # [rank, in]
        b = getattr(self.layer, f"{self.stem}lora_b")  # [out, rank]
        change = self.scale * a.T @ b.T
        return weight + change.reshape(self.shape).permute(self.axes)


def with_noise(weight: Tensor, training: bool, stddev: float) -> Tensor:
    return weight + stddev * torch.randn_like(weight) if training else weight


class WeightChanges:
    """What happens to some weights, once for each call, before any layer reads them."""

    def __init__(self, model: nn.Module, init: Initializer) -> None:
        self._init = init
        self._steps: dict[str, list[typing.Callable]] = {}

    def add_adapters(
        self, patterns: list[str], rank: int, scale: float, frozen: bool = False
    ) -> None:
        init = self._init.frozen() if frozen else self._init
        self._add(patterns, lambda path: Adapter(init, path, rank, scale))

    def add_noise(self, patterns: list[str], stddev: float) -> None:
        self._add(patterns, lambda path: functools.partial(with_noise, stddev=stddev))

    def add_dropout(self, patterns: list[str], rate: float) -> None:
        self._add(patterns, lambda path: functools.partial(F.dropout, p=rate))

    def _add(self, patterns: list[str], make: typing.Callable) -> None:
        for path in sorted(self._init.weights):
            if any(path_matches(path, pattern) for pattern in patterns):
                self._steps.setdefault(path, []).append(make(path))

    @contextlib.contextmanager
    def applied(self, training: bool = False) -> typing.Iterator[None]:
        attributes: list[Attribute] = []
        for path, steps in self._steps.items():
            weight = self._init.weights[path]
            tensor = weight.tensor
            for step in steps:
                tensor = step(tensor, training=training)
            layers = self._init.layers[path.rpartition(".")[0] + "."]
            attributes += [(layer, weight.attribute, tensor) for layer in layers]
        is_traced = torch.compiler.is_compiling()
        with (
            contextlib.nullcontext() if is_traced else TURNS.lock(),
            replacing(attributes),
        ):
            yield
