"""A generated model's results and gradients, for comparing two renderings of a spec."""

import numpy as np


def results_and_gradients(target, module, inputs, method="__call__"):
    """Of a new model in training, as arrays. TensorFlow's runs in a graph of open sizes."""
    run = _in_torch if target == "torch" else _in_tensorflow
    return [np.asarray(x) for x in run(module.Model(), inputs, method)]


def assert_all_close(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=2e-4)


def _floats(results):
    values = (getattr(x, "total", x) for _, x in sorted(results.items()))
    return [x for x in values if "float" in str(x.dtype)]


def _in_torch(model, inputs, method):
    import torch

    torch.manual_seed(0)
    given = {
        k: torch.tensor(x, requires_grad=x.dtype.kind == "f") for k, x in inputs.items()
    }
    results = _floats(getattr(model, method)(**given))
    sources = [x for x in (*given.values(), *model.parameters()) if x.requires_grad]
    total = sum(x.sin().sum() for x in results)
    return [*(x.detach() for x in results), *torch.autograd.grad(total, sources)]


def _in_tensorflow(model, inputs, method):
    import tensorflow as tf

    def run(given):
        floats = [x for x in given.values() if x.dtype.is_floating]
        with tf.GradientTape() as tape:
            tape.watch(floats)
            results = _floats(getattr(model, method)(**given, training=True))
            total = sum(tf.reduce_sum(tf.sin(x)) for x in results)
        gradients = tape.gradient(total, [*floats, *model.trainable_variables])
        return [*results, *map(tf.convert_to_tensor, gradients)]

    signature = {
        name: tf.TensorSpec([None] * min(x.ndim, 2) + [*x.shape[2:]], x.dtype)
        for name, x in inputs.items()
    }
    return tf.function(run, [signature], autograph=False)(inputs)
