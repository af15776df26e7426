"""Weights by path, and the model's random streams."""

from __future__ import annotations

import copy
import hashlib
import itertools
import struct

import tensorflow as tf

from codegen.templates.tensorflow.blocks.initializers import WeightInit


class Initializer:
    """Makes the weights under one path; `init / "name"` goes one level down."""

    def __init__(self, seed: int, stream_order: list[int] | None = None) -> None:
        self.root = self
        self.seed = seed
        self.prefix = ""
        self.trainable = True
        self.parameters: dict[str, tf.Variable] = {}
        self.user_modules: dict[str, tf.Module] = {}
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

    def weight(self, name: str, shape: list[int], init: WeightInit) -> tf.Variable:
        """The weight at this path. Layers share it by asking for the same path."""
        return self._variable(name, shape, init, trainable=self.trainable)

    def statistic(self, name: str, shape: list[int], init: WeightInit) -> tf.Variable:
        """Each replica updates its own copy, and a checkpoint holds their mean."""
        return self._variable(
            name,
            shape,
            init,
            trainable=False,
            synchronization=tf.VariableSynchronization.ON_READ,
            aggregation=tf.VariableAggregation.MEAN,
        )

    def stream(self, name: str = "") -> tf.random.Generator:
        """The next random stream, or a named one. Each replica draws its own numbers."""
        state = [0, *self._seed(name or next(self._stream_numbers))]
        return tf.random.Generator.from_state(state, "philox")

    def _variable(
        self, name: str, shape: list[int], init: WeightInit, **options: object
    ) -> tf.Variable:
        path = self.prefix + name
        if path not in self.parameters:
            # TensorFlow wants a name in ASCII that starts with no underscore.
            label = path.lstrip("_") if path.isascii() else None
            value = init(shape, self._seed(path))
            self.parameters[path] = tf.Variable(value, name=label, **options)
        return self.parameters[path]

    def _seed(self, key: str | int) -> tuple[int, int]:
        """Two numbers that depend only on the model's seed and on `key`."""
        digest = hashlib.sha256(f"{self.seed} {key!r}".encode()).digest()
        return struct.unpack_from("<2q", digest)
