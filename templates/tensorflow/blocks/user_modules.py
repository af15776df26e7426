"""A user's own module as a layer."""

from __future__ import annotations

import inspect
import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.parameters import Initializer


class UserModule(tf.Module):
    """Holds what `make()` gives, and puts its variables under the layer's path."""

    def __init__(self, init: Initializer, make: typing.Callable) -> None:
        super().__init__()

        def create(creator: typing.Callable, **options: object) -> tf.Variable:
            return creator(
                **(options if init.trainable else options | {"trainable": False})
            )

        if init.prefix not in init.user_modules:
            with tf.variable_creator_scope(create):
                init.user_modules[init.prefix] = make()
        self.module = init.user_modules[init.prefix]
        self.is_frozen = not init.trainable
        if not isinstance(self.module, tf.Module):
            raise TypeError(f"{type(self.module).__name__} must be a tf.Module")
        self.takes_training = "training" in inspect.signature(self.module).parameters

        known = set()
        for path, variable in self.module._flatten(
            predicate=lambda x: isinstance(x, tf.Variable), with_path=True
        ):
            if variable.ref() not in known:
                known.add(variable.ref())
                init.parameters[init.prefix + ".".join(map(str, path))] = variable
        self.num_variables = len(known)

    def __call__(self, *tensors: tf.Tensor, training: bool) -> tf.Tensor:
        mode = {"training": training and not self.is_frozen}
        y = self.module(*tensors, **(mode if self.takes_training else {}))
        if len(self.module.variables) > self.num_variables:
            name = type(self.module).__name__
            raise ValueError(f"{name} must make all its variables in `__init__`")
        return y
