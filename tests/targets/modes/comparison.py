"""Runs a spec in each mode, forward and backward, and compares the results."""

import numpy as np
import tensorflow as tf

from codegen.ir.interface import lens_names
from tests.helpers.models import build, load_text

ROWS, PADDED_SIZE = 3, 3
# For each mode: how the spec is rendered, and how it is traced, if at all.
MODES = {
    "eager": ({}, None),
    "not optimized": ({"optimize": False}, None),
    "graph": ({}, {}),
    "graph with unknown shapes": ({}, {}),
    "xla": ({}, {"jit_compile": True}),
    "xla, rendered for it": ({"xla": True}, {"jit_compile": True}),
}
TORCH_MODES = {"torch": {}, "torch, not optimized": {"optimize": False}}


def random_batch(spec, rng):
    """Multiples of a quarter, whose sums and products no mode has to round."""
    batch, lens = {}, {}
    for name, node in load_text(spec)._graph.inputs.items():
        x = node.type
        shape = [d.size or (PADDED_SIZE if d.is_dynamic else ROWS) for d in x.dims]
        if x.sparse or x.dtype == "bool":
            values = rng.integers(x.sparse.size if x.sparse else 2, size=shape)
        else:
            values = rng.integers(-8, 9, shape) / (4 if x.dtype == "float32" else 2)
        batch[name] = np.asarray(values).astype(x.dtype)
        for dim, key in lens_names(name, x).items():
            drawn = rng.choice([0, 1, 2, 2, 3, 3], ROWS).astype(np.int32)
            batch[key] = lens.setdefault(dim, drawn)
    return batch


def new_model(spec, **render_options):
    model, rng = build(spec, **render_options).Model(), np.random.default_rng(0)
    for path, weight in sorted(model.parameters().items()):
        if not path.endswith("variance"):
            weight.assign(rng.integers(-4, 5, weight.shape).astype(np.float32) / 4)
    return model


def results(model, batch, training=False):
    """All that the model's methods give, and the gradients of a sum over that."""
    floats = {name: x for name, x in batch.items() if x.dtype.is_floating}
    weights = {path: w for path, w in model.parameters().items() if w.trainable}
    with tf.GradientTape() as tape:
        tape.watch(floats)
        found = model(**batch, training=training)
        if hasattr(model, "losses"):
            for name, loss in model.losses(**batch, training=training).items():
                found |= {f"{name} total": loss.total, f"{name} count": loss.count}
        real = [y for y in found.values() if y.dtype.is_floating]
        total = sum((tf.reduce_sum(tf.atan(y + 0.3)) for y in real), tf.zeros([]))
    slopes = tape.gradient(total, floats | weights, unconnected_gradients="zero")
    found |= {f"gradient of {k}": tf.convert_to_tensor(g) for k, g in slopes.items()}
    if hasattr(model, "search"):
        # Not the labels: rounding decides between hypotheses with equal scores.
        searched = model.search(**batch, beam_size=2).items()
        found |= {f"search {k}": y for k, y in searched if k.endswith("_scores")}
    return found


def results_in_torch(spec, batch, training, **render_options):
    """As `results` gives them."""
    from tests.helpers.torch_models import TorchModel, as_arrays

    model = TorchModel(spec, new_model(spec).parameters(), **render_options)
    tensors, inputs = model.results(batch, training)
    found = as_arrays(tensors)
    for slopes in model.gradients([(y + 0.3).atan() for y in tensors.values()], inputs):
        found |= {f"gradient of {name}": slope for name, slope in slopes.items()}
    if hasattr(model.module, "search"):
        searched = model.search(**batch, beam_size=2).items()
        found |= {f"search {k}": y for k, y in searched if k.endswith("_scores")}
    return found | {f"weight {path}": w for path, w in model.weights().items()}


def run(spec, mode, batch, training=False):
    if mode in TORCH_MODES:
        spec = spec.replace("tensorflow:identity", "torch:clone")
        return results_in_torch(spec, batch, training, **TORCH_MODES[mode])
    render_options, tracing = MODES[mode]
    model = new_model(spec, **render_options)

    def function(batch):
        return results(model, batch, training)

    if tracing is not None:
        signature = {
            name: tf.TensorSpec(
                [None] * x.ndim if "unknown" in mode else x.shape, x.dtype
            )
            for name, x in batch.items()
        }
        function = tf.function(function, [signature], autograph=False, **tracing)
    found = function(tf.nest.map_structure(tf.constant, batch))
    assert all(map(tf.is_tensor, found.values())), f"{mode}: a result is no tensor"
    found |= {f"weight {path}": w for path, w in model.parameters().items()}
    return {name: np.asarray(y) for name, y in found.items()}


def assert_same(found, expected, what):
    assert found.keys() == expected.keys(), what
    for name, y in expected.items():
        where = f"{name}, {what}"
        assert (found[name].dtype, found[name].shape) == (y.dtype, y.shape), where
        scale = np.abs(y[np.isfinite(y)], dtype=float).max(initial=1)
        np.testing.assert_allclose(
            found[name], y, 1e-3, 1e-4 * scale, equal_nan=False, err_msg=where
        )


def check_modes(spec, batch, modes=tuple(MODES), training=False):
    """Gives the eager results, once each of `modes` has given the same."""
    expected = run(spec, "eager", batch, training)
    for mode in modes:
        if mode != "eager":
            assert_same(run(spec, mode, batch, training), expected, mode)
    return expected
