"""One training step of a model in either framework, on NumPy arrays."""

import numpy as np

from tests.helpers.models import random_model


class Trainee:
    """A model with random weights. Its loss is the sum of the sines of all outputs."""

    def __init__(self, target, spec, params=None, mode="eager"):
        self.target, self.mode = target, mode
        self.model = random_model(target, spec, params, xla=mode == "xla")
        self.module = self.model.module if target == "torch" else self.model
        self._function = None
        if target == "torch":
            import torch

            self._random_state = torch.manual_seed(0).get_state()

    def weights(self):
        if self.target == "torch":
            return {path: x.copy() for path, x in self.model.weights().items()}
        return {path: x.numpy() for path, x in self.model.parameters().items()}

    def step(self, inputs, training=True):
        """The outputs, and the gradients of the weights that train."""
        if self.target == "torch":
            return self._in_torch(inputs, training)
        import tensorflow as tf

        if self._function is None:
            self._function = self._in_tensorflow
            if self.mode != "eager":
                is_xla = self.mode == "xla"
                self._function = tf.function(self._function, jit_compile=is_xla)
        return tf.nest.map_structure(np.asarray, self._function(inputs, training))

    def _in_torch(self, inputs, training):
        import torch

        from tests.helpers.torch_models import as_arrays

        torch.set_rng_state(self._random_state)  # as if it had a generator of its own
        outputs, given = self.model.results(inputs, training, losses=False)
        _, gradients = self.model.gradients([y.sin() for y in outputs.values()], given)
        self._random_state = torch.get_rng_state()
        return as_arrays(outputs), gradients

    def _in_tensorflow(self, inputs, training):
        import tensorflow as tf

        weights = {p: w for p, w in self.model.parameters().items() if w.trainable}
        with tf.GradientTape() as tape:
            outputs = self.model(**inputs, training=training)
            floats = [y for y in outputs.values() if y.dtype.is_floating]
            loss = sum(tf.reduce_sum(tf.sin(y)) for y in floats)
        gradients = tape.gradient(loss, weights, unconnected_gradients="zero")
        return outputs, tf.nest.map_structure(tf.convert_to_tensor, gradients)


def assert_all_close(found, expected, tolerance=1e-4):
    assert found.keys() == expected.keys()
    for name, x in expected.items():
        np.testing.assert_allclose(found[name], x, tolerance, tolerance, err_msg=name)
