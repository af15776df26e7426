"""Attention and positions give, step by step, what they give on a whole sequence."""

import functools

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers.models import build, in_mode, random_model, randomize_weights

HEAD = """
dims: {time: dynamic, other: dynamic, feature: 4, vocab: 5}
inputs:
  x: {shape: [batch, time, feature]}
  memory: {shape: [batch, other, feature]}
"""
CAUSAL = "class: self_attention, heads: 2, causal: true"
LAYERS = {
    "local": f"{CAUSAL}, kv_heads: 1, mask: query - key < 3 and key % 4 != 0",
    "relative": f"{CAUSAL}, position: relative",
    "clipped": f"{CAUSAL}, position: clipped, max_distance: 2",
    "rotary": f"{CAUSAL}, position: rotary",
    "per_head": f"{CAUSAL}, position: learned, max_distance: 2, qk_norm: rms_norm",
    "partly": f"{CAUSAL}, position: rotary, head_dim: 5, value_dim: 3, rotary_dim: 4, "
    "rotary_layout: interleaved",
    "buckets": f"{CAUSAL}, position: buckets, table: table, max_bucket_distance: 4",
    "chunked": f"{CAUSAL}, scale: 2, mask: key // (length(memory) + 1) == query // 2",
    "cross": "class: cross_attention, memory: memory, heads: 2",
    "encoded": "class: positional_encoding, offset: 2",
    "learned": "class: positional_embedding, max_length: 4",
}
RNG = np.random.default_rng(0)
INPUTS = {
    "x": RNG.normal(size=[3, 6, 4]).astype(np.float32),
    "x_lens": np.int32([6, 0, 4]),
    "memory": RNG.normal(size=[3, 3, 4]).astype(np.float32),
    "memory_lens": np.int32([3, 2, 0]),
}


def layers(source):
    texts = [f"{name}: {{{text}, from: {source}}}" for name, text in LAYERS.items()]
    return ", ".join([*texts, "table: {class: variable, shape: [4, 2]}"])


def model_of(spec, **options):
    model = build(spec, **options).Model()
    randomize_weights(model.parameters())
    return model


@pytest.mark.parametrize(
    "mode",
    ["graph", *(pytest.param(m, marks=pytest.mark.slow) for m in ("eager", "xla"))],
)
def test_steps_equal_the_whole_sequence(mode):
    outputs = f"outputs: {{{', '.join(f'{name}: net.{name}' for name in LAYERS)}}}"
    whole = f"class: subnetwork, network: {{{layers('x')}, output: x}}"
    frame = "output: {class: rec_unstack, from: x}"
    loop = f"class: rec, axis: time, network: {{{layers('output')}, {frame}}}"
    expected = model_of(f"{HEAD}network: {{net: {{{whole}}}}}\n{outputs}")(**INPUTS)
    model = model_of(f"{HEAD}network: {{net: {{{loop}}}}}\n{outputs}", optimize=False)
    signature = {
        name: tf.TensorSpec([None, None, 4] if x.ndim == 3 else [None], x.dtype)
        for name, x in INPUTS.items()
    }
    run = in_mode(mode, lambda inputs: model(**inputs), [signature], autograph=False)
    actual = run(INPUTS)
    for name in LAYERS:
        np.testing.assert_allclose(
            actual[name], expected[name], 1e-4, 1e-5, err_msg=name
        )


@pytest.mark.parametrize(
    "mode", ["graph", "torch", pytest.param("xla", marks=pytest.mark.slow)]
)
def test_search_scores_equal_those_of_teacher_forcing(mode):
    spec = f"""{HEAD}  labels: {{shape: [batch, time], sparse: vocab}}
network:
  net:
    class: rec
    axis: time
    network: {{
      embed: {{class: embedding, from: "prev:output", out_dim: feature}},
      {layers("embed")},
      seen: {{class: cross_attention, from: embed, memory: history(embed), heads: 1}},
      logits: {{class: linear, from: seen + {" + ".join(LAYERS)}, out_dim: vocab}},
      log_probs: log_softmax(logits),
      output: {{class: choice, from: log_probs, target: labels, end_label: 0, max_steps: 5}}
      }}
outputs: {{log_probs: net.log_probs}}
""".replace("  x: {shape: [batch, time, feature]}\n", "")
    xla = mode == "xla"
    model = random_model(mode if mode == "torch" else "tensorflow", spec, xla=xla)
    memory = {name: INPUTS[name] for name in ("memory", "memory_lens")}
    search = functools.partial(model.search, **memory, beam_size=3)
    if mode != "torch":
        search = tf.function(search, jit_compile=xla, autograph=False)
    found = {name: np.asarray(value) for name, value in search().items()}
    assert found["net_lens"].max() > 2
    for beam in range(3):
        labels, lens = found["net"][:, beam], found["net_lens"][:, beam]
        log_probs = np.asarray(
            model(labels=labels, labels_lens=lens, **memory)["log_probs"]
        )
        scores = np.take_along_axis(log_probs, labels[..., None], -1).sum((1, 2))
        np.testing.assert_allclose(found["net_scores"][:, beam], scores, 1e-4, 1e-4)


def test_attention_dropout_acts_in_training_only():
    network = """network:
      own: {class: self_attention, from: x, heads: 2, dropout: RATE}
      cross: {class: cross_attention, from: x, memory: memory, heads: 2, dropout: RATE}
    """
    spec = f"{HEAD}outputs: [own, cross]\n{network}"
    plain, model = (model_of(spec.replace("RATE", rate)) for rate in ("0", "0.5"))
    expected, evaluated = plain(**INPUTS), model(**INPUTS)
    trained = model(**INPUTS, training=True)
    for name in ("own", "cross"):
        np.testing.assert_array_equal(evaluated[name], expected[name])
        assert not np.allclose(trained[name], expected[name])
