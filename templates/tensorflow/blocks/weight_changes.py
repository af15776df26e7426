"""Adapters, noise and dropout on weights."""

from __future__ import annotations

import contextlib
import math
import typing

import tensorflow as tf

from codegen.templates.shared.blocks.patterns import path_matches
from codegen.templates.shared.blocks.replacing import TURNS, replacing
from codegen.templates.tensorflow.blocks.dropout import Dropout
from codegen.templates.tensorflow.blocks.initializers import (
    fan_in_uniform_init,
    zeros_init,
)
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.random_values import RandomNormal


class Adapter(tf.Module):
    """weight -> weight + scale * lora_a @ lora_b, after Hu et al. 2021"""

    def __init__(self, init: Initializer, path: str, rank: int, scale: float) -> None:
        super().__init__()
        *rows, columns = init.parameters[path].shape
        stem = path.removesuffix("weight")
        shape = [math.prod(rows), rank]
        self.lora_a = init.weight(f"{stem}lora_a", shape, fan_in_uniform_init)
        self.lora_b = init.weight(f"{stem}lora_b", [rank, columns], zeros_init)
        self.scale = scale

    def __call__(self, weight: tf.Tensor, training: bool) -> tf.Tensor:
        change = tf.matmul(self.scale * self.lora_a, self.lora_b)
        return weight + tf.reshape(change, weight.shape)


class WeightNoise(RandomNormal):
    """weight -> weight + noise in training"""

    def __call__(self, weight: typing.Any, training: bool) -> tf.Tensor:
        if not training:
            return weight
        return weight + super().__call__(weight.shape.as_list(), training)


class WeightChanges(tf.Module):
    """What happens to some weights, once for each call, before any layer reads them."""

    def __init__(self, model: tf.Module, init: Initializer) -> None:
        super().__init__()
        self._init = init
        self._steps: dict[str, list[tf.Module]] = {}
        paths = {id(variable): path for path, variable in init.parameters.items()}
        self._readers = [
            WeightReader(layer, name, paths[id(value)])
            for layer in model.submodules
            for name, value in vars(layer).items()
            if id(value) in paths
        ]

    def add_adapters(
        self, patterns: list[str], rank: int, scale: float, frozen: bool = False
    ) -> None:
        init = self._init.frozen() if frozen else self._init
        self._add(patterns, lambda path: Adapter(init, path, rank, scale))

    def add_noise(self, patterns: list[str], stddev: float) -> None:
        stream = self._init.stream
        self._add(
            patterns, lambda path: WeightNoise(stream(f"noise {path}"), 0, stddev)
        )

    def add_dropout(self, patterns: list[str], rate: float) -> None:
        stream = self._init.stream
        self._add(patterns, lambda path: Dropout(stream(f"dropout {path}"), rate))

    def _add(self, patterns: list[str], make: typing.Callable) -> None:
        for path in list(self._init.parameters):
            if any(path_matches(path, pattern) for pattern in patterns):
                self._steps[path] = [*self._steps.get(path, ()), make(path)]

    @contextlib.contextmanager
    def applied(self, training: bool = False) -> typing.Iterator[None]:
        changed = {}
        for path, steps in self._steps.items():
            changed[path] = tf.convert_to_tensor(self._init.parameters[path])
            for step in steps:
                changed[path] = step(changed[path], training)
        readers = [reader for reader in self._readers if reader.path in changed]
        with (
            TURNS.lock(),
            replacing([(r.layer, r.name, changed[r.path]) for r in readers]),
        ):
            yield


class WeightReader:
    """A layer's attribute that holds the weight at `path`. No checkpoint looks inside."""

    def __init__(self, layer: tf.Module, name: str, path: str) -> None:
        self.layer = layer
        self.name = name
        self.path = path
