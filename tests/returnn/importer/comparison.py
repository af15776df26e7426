"""Compares an imported net dict with what the oracle recorded of RETURNN."""

import subprocess
import sys

import numpy as np

from codegen.returnn.importer.checkpoints import convert_checkpoint
from tests.helpers.models import build
from tests.helpers.paths import ROOT
from tests.returnn.importer.case import Case


def record(root, names):
    command = [sys.executable, "-m", "tests.returnn.importer.oracle", root, *names]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def loaded(folder):
    assert not (folder / "error.txt").exists(), (folder / "error.txt").read_text()
    case, reference = Case.load(folder), dict(np.load(folder / "reference.npz"))
    imported = case.imported(folder)
    model = build(imported.text).Model()
    if imported.shapes:
        np.savez(folder / "weights.npz", **converted(imported, folder / "model"))
        model.load_weights(str(folder / "weights.npz"))
    return case, reference, imported, model


def check_search(folder):
    """For a loop without an end label, whose results have a label for each frame."""
    case, reference, _, model = loaded(folder)
    batch = arrays(reference, "input:")
    found = model.search(
        data=batch["data"], data_lens=batch["data_lens"], beam_size=case.beam_size
    )
    for row in range(len(case.frames)):
        labels = found["output"][row, 0, : found["output_lens"][row, 0]].numpy()
        assert list(labels) == list(reference[f"best::{row}"])


def check_recorded(folder):
    case, reference, imported, model = loaded(folder)
    batch, rows = arrays(reference, "input:"), range(len(case.frames))

    outputs = model(**batch, training=case.is_training)
    for path in case.outputs:
        for row in rows:
            check_output(outputs, reference, path, row)

    want = sum(reference[f"loss::{row}"] for row in rows) + reference["decay::0"]
    got = total_loss(model, batch, case) - case.offset * sum(case.labels)
    assert_close(got, want, "the loss")

    if case.beam_size:
        found = model.search(**batch, beam_size=case.beam_size)
        for row in rows:
            labels = found["output"][row, 0, : found["output_lens"][row, 0]].numpy()
            # Ours keep their end label.
            assert list(np.trim_zeros(labels, "b")) == list(reference[f"best::{row}"])

    want = {"data": reference["gradient:"]}
    if imported.shapes:
        model.load_weights(str(folder / "weights.npz"))  # training moved the statistics
        # A conversion may add a constant, such as a forget bias.
        slopes, zeros = (
            converted(imported, folder / x) for x in ("gradients", "zeros")
        )
        want |= {path: slopes[path] - zeros[path] for path in slopes}
    for path, got in gradients(model, arrays(reference, "last:"), case).items():
        if path in case.constants:
            continue
        scale = max(1, np.abs(want[path]).max(initial=0))
        assert_close(got / scale, want[path] / scale, f"the gradient of {path}")


def arrays(reference, prefix):
    return {
        key.removeprefix(prefix): x
        for key, x in reference.items()
        if key.startswith(prefix)
    }


def converted(imported, checkpoint):
    found = convert_checkpoint(imported, checkpoint)
    unused = [x for x in found.warnings if not x.message.endswith("/dummy`")]
    assert not unused, "every variable has its place, but that of a meta loss"
    return found.weights


def total_loss(model, batch, case):
    if not hasattr(model, "losses"):
        return 0.0
    losses = model.losses(**batch, training=case.is_training)
    return sum(loss.total for loss in losses.values())


def gradients(model, batch, case):
    """Of the losses and the sines of the outputs, as in the oracle."""
    import tensorflow as tf

    batch = batch | {"data": tf.constant(batch["data"])}
    sources = dict(model.parameters())
    if batch["data"].dtype.is_floating:
        sources["data"] = batch["data"]
    with tf.GradientTape() as tape:
        tape.watch(sources.get("data", []))
        objective = tf.convert_to_tensor(total_loss(model, batch, case))
        for x in model(**batch, training=case.is_training).values():
            if x.dtype.is_floating:
                objective += tf.reduce_sum(tf.sin(x))
    found = tape.gradient(objective, sources, unconnected_gradients="zero")
    return {path: tf.convert_to_tensor(x).numpy() for path, x in found.items()}


def assert_close(got, want, what):
    assert np.shape(got) == np.shape(want), (what, np.shape(got), np.shape(want))
    np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-4, err_msg=what)


def check_output(outputs, reference, path, row):
    name = path.replace("/", "_")
    got = np.asarray(outputs[name])
    if f"all:{path}:{row}" in reference:
        want = reference[f"all:{path}:{row}"]
        if f"{name}_lens" in outputs:  # our sequences always have a batch
            got = got[row, : outputs[f"{name}_lens"][row]]
        elif got.ndim > want.ndim:  # and so have our states
            got = got[row]
        return assert_close(got, want, path)
    got, want = got[row], reference[f"row:{path}:{row}"][0]
    lengths = [int(x[row]) for key, x in outputs.items() if key == f"{name}_lens"]
    if f"length:{path}:{row}" in reference:
        assert lengths == list(reference[f"length:{path}:{row}"]), path
        got, want = got[: lengths[0]], want[: lengths[0]]
    elif got.ndim == want.ndim > 1:  # two sequence axes, which come first
        got = got[: want.shape[0], : want.shape[1]]
    assert_close(got, want, path)
