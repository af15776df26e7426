"""In a loop, recurrent layers and causal convolutions equal their whole forms."""

import numpy as np
import pytest
import tensorflow as tf

from codegen import SpecError
from tests.helpers.models import (
    MODES,
    build,
    in_mode,
    load_text,
    pad_batch,
    randomize_weights,
)

CONV = "class: conv, padding: causal"
LAYERS = {
    "long": "class: lstm, out_dim: 3",
    "gated": "class: gru, out_dim: 3",
    "dense": f"{CONV}, size: 3, out_dim: 3",
    "pointwise": "class: conv, size: 1, out_dim: 3",
    "depthwise": f"{CONV}, size: 4, groups: 4, out_dim: 4",
    "dilated": f"{CONV}, size: 2, dilation: 3, groups: 2, out_dim: 6",
}
SIGNATURE = [tf.TensorSpec([None, None, 4]), tf.TensorSpec([None], tf.int32)]


def spec(inner, outer=(), outputs="[loop]"):
    return "\n".join(
        [
            "dims: {time: dynamic, feature: 4}",
            "inputs: {x: {shape: [batch, time, feature]}}",
            "network:",
            *(f"  {line}" for line in outer),
            "  loop:",
            "    class: rec",
            "    axis: time",
            "    network:",
            "      frame: rec_unstack(x)",
            *(f"      {line}" for line in inner),
            f"outputs: {outputs}",
        ]
    )


def batch(lengths):
    rng = np.random.default_rng(0)
    rows = [rng.normal(size=[n, 4]).astype(np.float32) for n in lengths]
    return pad_batch(rows), np.int32(lengths)


@pytest.mark.parametrize(
    "mode, optimize",
    [
        ("eager", False),
        ("eager", True),
        pytest.param("graph", False, marks=pytest.mark.slow),
        pytest.param("xla", False, marks=pytest.mark.slow),
    ],
)
def test_steps_equal_the_whole_sequence(mode, optimize):
    inner = [f"{name}: {{{text}, from: frame}}" for name, text in LAYERS.items()]
    outer = [
        f"whole_{name}: {{{text}, from: x, weights_of: loop.{name}}}"
        for name, text in LAYERS.items()
    ]
    outputs = ", ".join(
        f"{name}: loop.{name}, w_{name}: whole_{name}" for name in LAYERS
    )
    text = spec([*inner, "output: frame"], outer, f"{{{outputs}}}")
    model = build(text, optimize=optimize).Model()
    randomize_weights(model.parameters())

    def run(x, lens):
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(x)
            y = model(x=x, x_lens=lens)
            forms = [[y[prefix + name] for name in LAYERS] for prefix in ("", "w_")]
            forms = [tf.sin(tf.concat(form, -1)) for form in forms]
        sources = [x, *model.parameters().values()]
        return [[form, *tape.gradient(form, sources)] for form in forms]

    steps, whole = in_mode(mode, run, SIGNATURE, autograph=False)(*batch([6, 0, 1, 4]))
    for found, expected in zip(steps, whole, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4, equal_nan=False)


@pytest.mark.parametrize("mode", MODES)
def test_batch_norm_counts_only_the_rows_that_have_not_ended(mode):
    model = build(spec(["output: {class: batch_norm, from: frame + 1}"])).Model()
    x, lens = batch([3, 0, 2, 3])
    padded = np.pad(x, [(0, 0), (0, 2), (0, 0)])
    in_mode(mode, lambda x, n: model(x=x, x_lens=n, training=True), SIGNATURE, False)(
        padded, lens
    )
    mean, variance = np.zeros(4), np.ones(4)
    for t in range(3):
        frames = x[t < lens, t] + 1
        mean += 0.1 * (frames.mean(0) - mean)
        variance += 0.1 * (frames.var(0) - variance)
    for name, expected in {"mean": mean, "variance": variance}.items():
        found = model.parameters()[f"loop.output.{name}"]
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    "layer, message",
    [
        ("class: conv, size: 3, padding: same", "must end at the current step"),
        (f"{CONV}, size: 3, stride: 2", "`stride` must be 1"),
        ("class: transposed_conv, size: 2", "future steps"),
        ("class: gru, direction: -1", "future steps"),
    ],
)
def test_a_layer_that_needs_other_steps_is_refused(layer, message):
    with pytest.raises(SpecError, match=message):
        load_text(spec([f"output: {{{layer}, from: frame, out_dim: 2}}"]))
