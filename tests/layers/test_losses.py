"""Each loss against an independent reference, with padding, empty rows and XLA."""

import numpy as np
import pytest
import tensorflow as tf

from codegen import SpecError
from tests.conformance.batches import Batches
from tests.conformance.entry import all_loss_entries
from tests.conformance.harness import assert_close, widened
from tests.helpers.models import build, in_mode, load_text, randomize_weights

ENTRIES = [entry for entry in all_loss_entries() if entry.expected]
each_entry = pytest.mark.parametrize("entry", ENTRIES, ids=lambda e: e.name)


def reference(entry, rows, name):
    """The total and the count, summed over sequences that are each seen alone."""
    rows = [{key: widened(x) for key, x in row.items()} for row in rows]
    return np.sum([(0.0, 0.0), *(entry.expected[name](**row) for row in rows)], axis=0)


def torch_runner(entry):
    from tests.helpers.torch_models import TorchModel

    model = TorchModel(entry.spec)

    def step(arguments):
        found, inputs = model.results(arguments, call=False)
        by_input, _ = model.gradients(found.values(), inputs)
        parts = ("total", "count")
        losses = {k: [found[f"{k} {p}"].item() for p in parts] for k in entry.expected}
        return losses, by_input["x"]

    return step


def runner(entry, mode):
    """A function from arguments to the losses, and the gradient of their sum by `x`."""
    if mode == "torch":
        return torch_runner(entry)
    batches = Batches(entry)
    model = build(entry.spec, **({"xla": True} if mode == "xla" else {})).Model()
    signature = {
        name: tf.TensorSpec(batches.static_shape(name), x.dtype)
        for name, x in batches.arguments(batches.rows).items()
    }

    def step(arguments):
        with tf.GradientTape() as tape:
            tape.watch(arguments["x"])
            losses = model.losses(**arguments)
            total = sum(loss.total for loss in losses.values())
        gradient = tf.convert_to_tensor(tape.gradient(total, arguments["x"]))
        return {name: (v.total, v.count) for name, v in losses.items()}, gradient

    return in_mode(mode, step, [signature], autograph=False)


def check(entry, run, rows, arguments):
    losses, gradient = run(arguments)
    for name in entry.expected:
        assert_close(np.array(losses[name]), reference(entry, rows, name), name)
    gradient, rng = np.array(gradient), np.random.default_rng(0)
    for index, row in enumerate(rows):
        direction = 1e-6 * rng.normal(size=row["x"].shape)
        rise = sum(
            sign * reference(entry, [row | {"x": row["x"] + sign * direction}], name)[0]
            for name in entry.expected
            for sign in (1, -1)
        )
        real = (index, *map(slice, row["x"].shape))
        slope = np.sum(gradient[real] * direction)
        assert slope * 1e6 == pytest.approx(rise / 2e-6, abs=2e-3), f"row {index}"
        gradient[real] = 0
    assert not gradient.any(), "the padding has a gradient"


def check_empty(entry, run):
    batches = Batches(entry)
    rows = [batches.emptied(row) for row in batches.rows[:2]]
    check(entry, run, rows, batches.arguments(rows))
    check(entry, run, [], batches.without_rows(spare=2))


@each_entry
@pytest.mark.parametrize(
    "mode",
    [
        "eager",
        "graph",
        "torch",
        pytest.param("xla", marks=[pytest.mark.slow, pytest.mark.each_class]),
    ],
)
def test_loss_equals_its_reference(entry, mode):
    batches, run = Batches(entry), runner(entry, mode)
    check(entry, run, batches.rows, batches.arguments(batches.rows, spare=2))
    if mode != "xla":
        check_empty(entry, run)


@pytest.mark.slow  # XLA compiles once more for each shape
@each_entry
def test_empty_batches_under_xla(entry):
    check_empty(entry, runner(entry, "xla"))


HEAD = """
dims: {time: dynamic, other: dynamic, feature: 3, vocab: 4}
inputs:
  x: {shape: [batch, time, feature]}
  labels: {shape: [batch, other], sparse: vocab}
  frames: {shape: [batch, time], sparse: vocab}
network:
  enc: {class: linear, from: x, out_dim: feature, repeat: 2}
  enc_fixed: {class: linear, from: enc, out_dim: feature, trainable: false}
  again: {class: linear, from: enc_fixed, out_dim: feature, weights_of: enc.0}
  output: {class: linear, from: again, out_dim: vocab + 1}
losses:
"""


def test_weight_decay_sums_each_trainable_weight_once():
    model = build(HEAD + """
      all: {class: weight_decay}
      some: {class: weight_decay, paths: [enc.1, output.bias], scale: 0.5}
      matrices: {class: weight_decay, paths: enc, min_rank: 2}
    """).Model()
    w = randomize_weights(model.parameters())
    squares = {path: np.sum(value**2) for path, value in w.items()}
    expected = {
        "all": sum(v for path, v in squares.items() if "fixed" not in path),
        "some": sum(squares[p] for p in ("enc.1.weight", "enc.1.bias", "output.bias"))
        / 2,
        "matrices": squares["enc.0.weight"] + squares["enc.1.weight"],
    }
    for name, loss in model.losses().items():
        assert (float(loss.total), float(loss.count)) == pytest.approx(
            (expected.pop(name), 1)
        )
    assert not expected


def test_weight_decay_is_hashed_by_the_weights_it_finds():
    def hash_of(options):
        return load_text(HEAD + f"  l2: {{class: weight_decay, {options}}}").hash

    assert hash_of("paths: [output, enc]") == hash_of("scale: 1")
    assert hash_of("paths: [enc.0.weight, enc.1.weight]") == hash_of(
        "paths: enc, min_rank: 2"
    )
    edits = ["scale: 1", "scale: 2", "paths: enc", "min_rank: 2"]
    assert len(set(map(hash_of, edits))) == len(edits)


def test_the_default_blank_written_out_hashes_alike():
    spec = HEAD + "  ctc: {class: ctc, from: output, target: labels%s}"
    assert (
        len({load_text(spec % b).hash for b in ("", ", blank: vocab", ", blank: -1")})
        == 1
    )


@pytest.mark.parametrize(
    "loss, message",
    [
        ("loss, from: x, mask: x", "`mask` must be bool"),
        ("loss, from: x, mask: labels > 0", "does not fit [batch, time, feature=3]"),
        ("loss, from: labels", "holds indices"),
        ("loss, from: 1 + mse(x)", "`mse` needs `target`"),
        ("loss, from: 1 + loss(x)", "`loss` is a loss, so it cannot be called"),
        ("mse, from: x, target: output", "does not fit"),
        ("cross_entropy, from: output, target: frames", "the labels index `vocab=4`"),
        ("cross_entropy, from: x, target: 0.5", "holds no labels"),
        ("cross_entropy, from: x, target: labels + 0", "does not fit [batch, time]"),
        ("ctc, from: x, target: labels", "has scores only for `feature=3`"),
        ("ctc, from: output, target: x", "must hold labels"),
        ("ctc, from: output, target: 1", "must be [batch, labels]"),
        ("ctc, from: output, target: labels, blank: 5", "`blank` is 5"),
        ("ctc, from: output, target: labels, mask: frames > 0", "does not fit [batch]"),
        ("ctc, from: last(output), target: labels", "must be [batch, time, classes]"),
        ("transducer, from: output, target: labels", "labels + 1, classes]"),
        ("weight_decay, paths: ouput", "did you mean `output`?"),
        ("weight_decay, paths: enc_fixed", "no trainable weight under `enc_fixed`"),
        ("weight_decay, min_rank: 3", "no trainable weight"),
    ],
)
def test_mistakes(loss, message):
    with pytest.raises(SpecError) as error:
        load_text(HEAD + f"  it: {{class: {loss}}}")
    assert message in str(error.value)


def test_ctc_checks_labels_that_are_not_sparse():
    model = build("""
        dims: {time: dynamic, label_time: dynamic, classes: 3}
        inputs:
          x: {shape: [batch, time, classes]}
          labels: {shape: [batch, label_time], dtype: int32}
        network: {output: x}
        losses:
          ctc: {class: ctc, from: x, target: labels}
    """).Model()
    x = {"x": np.zeros([1, 2, 3]), "x_lens": [2]}
    assert model.losses(**x, labels=[[1, 9]], labels_lens=[1])["ctc"].count == 1
    assert model.losses(**x, labels=[[]], labels_lens=[0])["ctc"].count == 0
    with pytest.raises(ValueError, match="indices into classes, from 0 to 2"):
        model.losses(**x, labels=[[3]], labels_lens=[1])
