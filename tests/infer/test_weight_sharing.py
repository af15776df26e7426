"""`weights_of`, `shared`, `checkpoint_name`, `trainable` and random streams, as they run."""

import numpy as np
import pytest
import tensorflow as tf

from codegen import SpecError
from codegen.ir.weights import parameters
from tests.helpers.models import build, load_text, randomize_weights

HEAD = """
dims: {model: 3, vocab: 5}
inputs:
  x: {shape: [batch, model]}
  n: {shape: [batch], sparse: vocab}
modules:
  block:
    inputs: [x]
    network:
      output: {class: linear, from: x, out_dim: model, activation: tanh}
  tied:
    inputs: [n]
    network:
      table: {class: embedding, from: n, out_dim: model}
      output: {class: linear, from: table, out_dim: vocab, weights_of: table}
  noise:
    inputs: [x]
    network:
      output: dropout(x, rate=0.5) + 2 * dropout(x, rate=0.25)
network:
"""
X = np.random.default_rng(0).normal(size=(8, 3)).astype(np.float32)
N = np.arange(8, dtype=np.int32) % 5


def run(layers):
    """The output, the weights and the model. The hash must know the same weights."""
    model = build(HEAD + layers).Model()
    weights = randomize_weights(model.parameters())
    hashed = parameters(load_text(HEAD + layers)._graph.nodes)
    trainable = {path: w.trainable for path, w in model.parameters().items()}
    assert trainable == {path: trains for path, (_, trains) in hashed.items()}
    return model(x=X, n=N)["output"].numpy(), weights, model


def affine(x, w, path):
    return x @ w[f"{path}.weight"] + w[f"{path}.bias"]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_layers_share_in_a_chain_and_their_gradients_add():
    y, w, model = run("""
      a: {class: linear, from: x, out_dim: model, weights_of: b}
      b: {class: linear, from: 2 * x, out_dim: model, weights_of: c}
      c: {class: linear, from: 3 * x, out_dim: model}
      output: a + b + c
    """)
    assert w.keys() == {"c.weight", "c.bias"}
    assert_close(y, sum(affine(k * X, w, "c") for k in (1, 2, 3)))
    with tf.GradientTape() as tape:
        y = model(x=X)["output"]
    assert_close(tape.gradient(y, model.parameters()["c.bias"]), [3 * len(X)] * 3)


@pytest.mark.parametrize(
    "layers, path",
    [
        (
            "a: {class: block, from: x}\n  output: {class: block, from: a, weights_of: a}",
            "a",
        ),
        ("output: {class: block, from: x, repeat: 2, shared: true}", "output.0"),
        (
            "a: {class: block, from: x, checkpoint_name: old.name}\n"
            "  output: {class: block, from: a, weights_of: a}",
            "old.name",
        ),
    ],
)
def test_instances_share(layers, path):
    y, w, _ = run("  " + layers)
    path += ".output"
    assert w.keys() == {f"{path}.weight", f"{path}.bias"}
    assert_close(y, np.tanh(affine(np.tanh(affine(X, w, path)), w, path)))


def test_an_embedding_uses_a_linear_layers_weight():
    y, w, _ = run("""
      table: {class: embedding, from: n, out_dim: model, weights_of: output}
      output: {class: linear, from: table, out_dim: vocab}
    """)
    assert w.keys() == {"output.weight", "output.bias"}
    assert_close(y, affine(w["output.weight"].T[N], w, "output"))


@pytest.mark.parametrize(
    "second",
    [
        "{class: tied, from: n, weights_of: a}",
        "{class: linear, from: a.table, out_dim: vocab, weights_of: a.output}",
    ],
)
def test_sharing_a_tied_layer_shares_its_bias_too(second):
    y, w, _ = run(f"  a: {{class: tied, from: n}}\n  b: {second}\n  output: a + b")
    assert w.keys() == {"a.table.weight", "a.output.bias"}
    table = w["a.table.weight"]
    assert_close(y, 2 * (table[N] @ table.T + w["a.output.bias"]))


def test_a_renamed_layer_starts_from_the_same_weights():
    old = "  a: {class: block, from: x}\n  output: a"
    new = "  b: {class: block, from: x, checkpoint_name: a}\n  output: b"
    outputs = [build(HEAD + spec).Model(seed=3)(x=X)["output"] for spec in (old, new)]
    np.testing.assert_array_equal(*outputs)


def test_frozen_weights_are_saved_but_not_trained():
    _, w, model = run("""
      a: {class: block, from: x, trainable: false}
      b: {class: block, from: a, weights_of: a}
      output: {class: block, from: b}
    """)
    trained = {path for path, weight in model.parameters().items() if weight.trainable}
    assert trained == {"output.output.weight", "output.output.bias"}
    assert w.keys() - trained == {"a.output.weight", "a.output.bias"}
    assert len(model.trainable_variables) == 2


def test_an_unused_owner_still_gives_its_path_and_its_initialiser():
    model = build(HEAD + """
      a: {class: linear, from: x, out_dim: model, weight_init: ones}
      output: {class: linear, from: x, out_dim: model, weights_of: a}
    """).Model()
    assert_close(model.parameters()["a.weight"], np.ones((3, 3)))


def test_equal_hashes_draw_equal_masks():
    spellings = [
        "  output: {class: noise, from: x}",
        "  output: dropout(x, rate=0.5) + 2 * dropout(x, rate=0.25)",
        "  a: dropout(x, rate=0.25)\n  z: dropout(x, rate=0.5)\n  output: z + 2 * a",
        """
        output: {class: subnetwork, network: {output: z + 2 * a, z: "dropout(x, rate=0.5)"}}
        a: {class: dropout, from: x, rate: 0.25}
        """,
    ]
    modules = [build(HEAD + layers) for layers in spellings]
    assert len({module.MODEL_HASH for module in modules}) == 1
    x = np.ones((4000, 3), np.float32)
    outputs = [m.Model(seed=1)(x=x, training=True)["output"].numpy() for m in modules]
    assert len({y.tobytes() for y in outputs}) == 1
    # The masks are independent: neither, the first, the second, and both keep a value.
    _, counts = np.unique(outputs[0], return_counts=True)
    np.testing.assert_allclose(counts / x.size, np.array([1, 1, 3, 3]) / 8, atol=0.02)


@pytest.mark.parametrize(
    "options, message",
    [
        ("class: linear, out_dim: vocab, weights_of: a", "but `a` has weight [3, 3]"),
        ("class: linear, out_dim: model, weights_of: output", "in a circle"),
        ("class: linear, out_dim: model, weights_of: x", "has no such weights"),
        (
            "class: linear, out_dim: model, checkpoint_name: a",
            "both keep their weights",
        ),
        ("class: linear, out_dim: model, weights_of: a, trainable: false", "is frozen"),
        ("class: block, weights_of: a", "has no layer `output` to share"),
        ("class: relu, weights_of: a", "has no weights to share"),
    ],
)
def test_mistakes(options, message):
    owner = "  a: {class: linear, from: x, out_dim: model}\n"
    with pytest.raises(SpecError) as error:
        load_text(HEAD + owner + f"  output: {{from: a, {options}}}")
    assert message in str(error.value)
