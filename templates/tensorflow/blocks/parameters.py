"""Weights by path, and the model's random streams."""

from __future__ import annotations

import copy
import hashlib
import itertools
import struct
import typing

import tensorflow as tf


class Initializer:
    """Makes the weights under one path; `init / "name"` goes one level down."""

    def __init__(self, seed: int, stream_order: list[int] | None = None) -> None:
        self.root, self.seed, self.prefix, self.trainable = self, seed, "", True
        self.parameters: dict[str, tf.Variable] = {}
        self._stream_numbers = iter(stream_order or itertools.count())

    def __truediv__(self, name: str | int) -> Initializer:
        child = copy.copy(self)
        child.prefix += f"{name}."
        return child

    def frozen(self) -> Initializer:
        """The same path, but the weights made under it are not trained."""
        twin = copy.copy(self)
        twin.trainable = False
        return twin

    def weight(
        self, name: str, shape: list[int], fn: typing.Callable, **options: object
    ) -> tf.Variable:
        """The weight at this path. Layers share it by asking for the same path."""
        path = self.prefix + name
        if path not in self.parameters:
            options["name"] = path.lstrip("_") if path.isascii() else None  # TF's rule
            options["trainable"] = self.trainable and options.get("trainable", True)
            self.parameters[path] = tf.Variable(fn(shape, self._seed(path)), **options)
        return self.parameters[path]

    def stream(self) -> tf.random.Generator:
        """The next random stream. Each replica draws its own numbers from it."""
        state = [0, *self._seed(next(self._stream_numbers))]
        return tf.random.Generator.from_state(state, "philox")

    def _seed(self, key: str | int) -> tuple[int, ...]:
        digest = hashlib.sha256(f"{self.seed} {key!r}".encode()).digest()
        return struct.unpack_from("<2q", digest)
