"""A weight that is used as it is."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.initializers import WeightInit, zeros_init
from codegen.templates.tensorflow.blocks.parameters import Initializer


class LearnedTensor(tf.Module):
    """() -> weight"""

    def __init__(
        self,
        init: Initializer,
        shape: list[int],
        *,
        weight_init: WeightInit = zeros_init,
    ) -> None:
        super().__init__()
        self.weight = init.weight("weight", shape, weight_init)

    def __call__(self) -> tf.Tensor:
        return tf.convert_to_tensor(self.weight)
