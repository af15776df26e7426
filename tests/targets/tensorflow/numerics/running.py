"""One call of a small model, with the gradients of its inputs and weights."""

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers.models import build

each_mode = pytest.mark.parametrize(
    "mode", ["eager", "graph", pytest.param("xla", marks=pytest.mark.slow)]
)


def run(spec, mode="eager", method="__call__", optimize=True, **inputs):
    """The results (of losses, their totals), and the gradients of their sum by name."""
    model = build(spec, optimize=optimize, xla=mode == "xla").Model()

    def step(inputs):
        floats = {name: x for name, x in inputs.items() if x.dtype.is_floating}
        with tf.GradientTape() as tape:
            tape.watch(floats)
            results = getattr(model, method)(**inputs)
            results = {name: getattr(y, "total", y) for name, y in results.items()}
            sums = [tf.reduce_sum(y) for y in results.values() if y.dtype.is_floating]
            total = sum(sums, tf.zeros([]))
        sources = floats | model.parameters()
        return results, tape.gradient(total, sources, unconnected_gradients="zero")

    if mode != "eager":
        step = tf.function(step, autograph=False, jit_compile=mode == "xla")
    tensors = {name: tf.constant(x) for name, x in inputs.items()}
    return tf.nest.map_structure(
        lambda x: np.asarray(tf.convert_to_tensor(x)), step(tensors)
    )


def assert_same(found, expected):
    """For two nests of arrays. NaN equals nothing."""
    tf.nest.map_structure(
        lambda a, b: np.testing.assert_allclose(a, b, 1e-5, 1e-6, equal_nan=False),
        found,
        expected,
    )
