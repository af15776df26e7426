"""Packing and pieces, with the other features, give what the plain form gives."""

import weakref

import numpy as np
import pytest

from codegen.commands.main import main
from codegen.planning import packing
from tests.helpers.models import build, each_target, load_text
from tests.helpers.renderings import assert_all_close, results_and_gradients
from tests.planning import test_lattices
from tests.planning.streaming.feeding import (
    as_inputs,
    assert_streams,
    random_rows,
    streaming_model,
)

HEAD = """
include: netgen:transformer
params: {drop: 0}
dims: {time: dynamic}
inputs: {x: {shape: [batch, time, 4]}}
modules:
  block:
    inputs: [x]
    network:
      att: {class: self_attention, from: x, heads: 2, position: learned, mask: abs(key - query) < 4}
      ff: {class: transformer_feed_forward, from: x + att, dropout: drop}
      output: x + ff
network:
"""
TUNED = (
    "repeat: 2, recompute: true, layer_drop: drop, weight_noise: drop, lora: {rank: 2}"
)
NETWORKS = {
    "tuned": f"  output: {{class: block, from: x, {TUNED}}}",
    "branches": """
  first: {class: transformer_feed_forward, from: x, dropout: drop}
  some: {class: if, cond: length(x) > 1, then: {output: {class: block, from: first}}}
  output: {class: transformer_feed_forward, from: some, dropout: drop}
""",
    "loop": """
  output:
    class: rec
    axis: time
    network:
      memory: {class: block, from: x}
      state: {class: cross_attention, from: rec_unstack(x) + prev:state, memory: memory, heads: 1}
      output: {class: transformer_feed_forward, from: state, dropout: drop}
""",
}
# Wide enough to be packed as it is, and with an attention that takes pieces.
WIDE = """
include: netgen:transformer
dims: {time: dynamic}
inputs: {x: {shape: [batch, time, 4]}}
network:
  att: {class: self_attention, from: x, heads: 1, position: clipped, mask: abs(key - query) < 4}
  up: {class: linear, from: att, out_dim: 512}
  ff: {class: transformer_feed_forward, from: up, ff_dim: 512, lora: {rank: 1}, recompute: true}
  output: {class: linear, from: ff, out_dim: 2}
"""
LONG_ROWS = random_rows([2100, 300, 0])


@pytest.mark.parametrize(
    "target", ["torch", pytest.param("tensorflow", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("name", NETWORKS)
def test_values_gradients_and_masks(target, name, monkeypatch):
    monkeypatch.setattr(packing, "LEAST_WORK", 0)
    # Masks are other ones in PyTorch, and for a layer that leaves its loop.
    params = {"drop": 0.3} if target == "tensorflow" and name != "loop" else {}
    spec = HEAD + NETWORKS[name]
    fast = build(spec, params, target=target)
    plain = build(spec, params, target=target, optimize=False)
    assert hasattr(fast, "RealFrames")
    if_long = fast.if_long
    fast.if_long = lambda x, _, *others: if_long(x, 0, *others)  # any counts as long
    inputs = as_inputs(random_rows([9, 4, 0]))
    assert_all_close(*(results_and_gradients(target, m, inputs) for m in (fast, plain)))


def lattice_gradients(module, place_of_the_function):
    import tensorflow as tf

    model, inputs = module.Model(), test_lattices.INPUTS
    signature = {
        name: tf.TensorSpec([None] * min(x.ndim, 2) + [*x.shape[2:]], x.dtype)
        for name, x in inputs.items()
    }

    def loss(given):
        return model.losses(**given, training=True)["full_sum"].total

    def gradients(given, loss=loss):
        with tf.GradientTape() as tape:
            total = loss(given)
        found = tape.gradient(total, model.trainable_variables)
        return [total, *map(tf.convert_to_tensor, found)]

    if place_of_the_function == "around the tape":
        return tf.function(gradients, [signature], autograph=False)(inputs)
    if place_of_the_function == "under the tape":
        return gradients(inputs, tf.function(loss, [signature], autograph=False))
    return gradients(inputs)


@pytest.mark.parametrize(
    "options, place",
    [
        ("", "under the tape"),
        pytest.param(
            ", dropout: 0.3, recompute: true", "around the tape", marks=pytest.mark.slow
        ),
    ],
)
def test_a_lattice_in_a_tf_function(options, place):
    spec = test_lattices.HEAD % "" + test_lattices.JOINT % options
    found = lattice_gradients(test_lattices.in_small_pieces(spec, "tensorflow"), place)
    assert_all_close(found, lattice_gradients(build(spec, optimize=False), "nowhere"))


@each_target
def test_the_librarys_joint_network_is_wholly_in_pieces(target):
    source = load_text(test_lattices.CASES["library"]).render(target)
    call = source[source.index("= map_frames(") :].partition("values_per_frame")[0]
    assert "acoustic" in call and "linguistic" in call


def plain_results(weights):
    """For `LONG_ROWS`, with neither packing nor pieces."""
    plain = build(WIDE, target="torch", optimize=False)
    plain.if_long = lambda *arguments: arguments[-1]()
    model = plain.Model().eval().requires_grad_(False)
    model.load_weights(weights)
    return model(**as_inputs(LONG_ROWS))["output"].numpy()


@pytest.fixture
def weights(tmp_path):
    source = load_text(WIDE).render("torch")
    assert "RealFrames" in source and "attend_in_pieces" in source
    (tmp_path / "wide.yaml").write_text(WIDE)
    streaming_model("torch", WIDE).save_weights(tmp_path / "w.npz")
    return tmp_path / "w.npz"


def assert_as_plain(found, weights):
    expected = plain_results(weights)
    np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())


def export(weights, *flags):
    spec, out = weights.with_name("wide.yaml"), weights.with_name("out")
    assert main(["export", str(spec), f"--weights={weights}", f"-o={out}", *flags]) == 0
    return str(out)


@pytest.mark.slow
def test_a_long_batch_in_onnx(weights):
    session = pytest.importorskip("onnxruntime").InferenceSession(export(weights))
    assert_as_plain(session.run(["output"], as_inputs(LONG_ROWS))[0], weights)


@pytest.mark.slow
@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_long_batch_in_a_saved_model(weights, jit_compile):
    tf = pytest.importorskip("tensorflow")
    loaded = tf.saved_model.load(export(weights, "--format=savedmodel"))
    serve = loaded.signatures["serving_default"]
    run = tf.function(lambda inputs: serve(**inputs), jit_compile=jit_compile)
    assert_as_plain(run(as_inputs(LONG_ROWS))["output"], weights)


def test_gradients_through_a_loaded_saved_model(tmp_path):
    tf = pytest.importorskip("tensorflow")
    model = build(WIDE.replace(", recompute: true", "")).Model()
    signature = [tf.TensorSpec([None, None, 4]), tf.TensorSpec([None], tf.int32)]

    def run(x, lens):
        return model(x=x, x_lens=lens)["output"]

    model.run = tf.function(run, signature, autograph=False)
    tf.saved_model.save(model, tmp_path)
    loaded = tf.saved_model.load(tmp_path)

    def gradient(function, inputs):
        x = tf.constant(inputs["x"])
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = tf.reduce_sum(tf.sin(function(x, inputs["x_lens"])))
        return tape.gradient(loss, x)

    for rows in random_rows([9, 4]), LONG_ROWS:
        found, expected = (gradient(f, as_inputs(rows)) for f in (loaded.run, run))
        np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())


def test_gradients_of_a_packed_graph_that_is_compiled_later():
    tf = pytest.importorskip("tensorflow")
    blocks = build(WIDE)
    x, lens = tf.random.stateless_normal([2, 10, 3], (0, 0)), tf.constant([10, 3])

    @tf.function(autograph=False)
    def run(x, lens):
        frames = blocks.RealFrames(x, lens)
        return frames.unpack(tf.sin(frames.pack(x)))

    traced = run.get_concrete_function(
        tf.TensorSpec([None, None, 3]), tf.TensorSpec([None], tf.int32)
    )

    @tf.function(jit_compile=True, autograph=False)
    def gradient(x, lens):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = traced(x, lens)
        return tape.gradient(y, x)

    expected = np.cos(x) * tf.sequence_mask(lens).numpy()[..., None]
    np.testing.assert_allclose(gradient(x, lens), expected, atol=1e-6)


def test_an_eager_tape_keeps_nothing_of_the_pieces():
    tf = pytest.importorskip("tensorflow")
    x, made = tf.ones([1, 3, 2]), []

    def function(_, piece):
        inner = tf.exp(piece)
        made.append(weakref.ref(inner))
        return inner * inner

    with tf.GradientTape() as tape:
        tape.watch(x)
        y = build(WIDE).map_recomputing([], function, [x], [])
    assert [reference() for reference in made] == [None] * 3
    np.testing.assert_allclose(tape.gradient(y, x), 2 * np.exp(2 * x), rtol=1e-6)


@pytest.mark.slow
def test_a_long_batch_under_torch_compile(weights):
    torch = pytest.importorskip("torch")
    model = build(WIDE, target="torch").Model().eval().requires_grad_(False)
    model.load_weights(weights)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=True)
    inputs = {name: torch.tensor(x) for name, x in as_inputs(LONG_ROWS).items()}
    assert_as_plain(compiled(**inputs)["output"], weights)


def test_a_stream_equals_the_packed_call_in_pieces():
    model = streaming_model("torch", WIDE)
    for weight in model.parameters():
        weight /= 10  # so that sums of 512 stay near 1
    assert_streams(model, LONG_ROWS, {}, most=900)
