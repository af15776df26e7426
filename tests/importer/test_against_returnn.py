"""With RETURNN's checkpoint, an imported net dict computes what RETURNN does."""

import json
import subprocess
import sys
from itertools import groupby

import numpy as np
import pytest

from codegen.importer.checkpoints import convert_checkpoint
from codegen.importer.translation import import_network
from tests.command_line import ROOT
from tests.importer.cases import CASES, QUICK
from tests.support import build


@pytest.fixture(scope="module")
def references(request, tmp_path_factory):
    """RETURNN's half of all the selected cases, which share its slow start."""
    pytest.importorskip("tensorflow")
    root = tmp_path_factory.mktemp("returnn")
    items = [x for x in request.session.items if "references" in x.fixturenames]
    cases = sorted(
        (CASES[x].version, x) for x in {x.callspec.params["name"] for x in items}
    )
    for _, group in groupby(cases, key=lambda pair: pair[0]):
        command = [sys.executable, "-m", "tests.importer.oracle", root]
        result = subprocess.run(
            command + [name for _, name in group],
            cwd=ROOT,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
    return root


def imported_model(case, folder):
    source = folder / "net.json"
    source.write_text(json.dumps(case.document))
    imported = import_network(source, case.outputs)
    model = build(imported.text).Model()
    if imported.shapes:
        converted = convert_checkpoint(imported, folder / "model")
        assert not converted.warnings, "every variable has its place"
        np.savez(folder / "weights.npz", **converted.weights)
        model.load_weights(str(folder / "weights.npz"))
    return model


def assert_close(got, want, what):
    assert np.shape(got) == np.shape(want), what
    np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-4, err_msg=what)


def check_output(outputs, reference, path, row):
    name = path.replace("/", "_")
    got = np.asarray(outputs[name])
    if f"all:{path}:{row}" in reference:
        return assert_close(got, reference[f"all:{path}:{row}"], path)
    got, want = got[row], reference[f"row:{path}:{row}"][0]
    lengths = [int(x[row]) for key, x in outputs.items() if key == f"{name}_lens"]
    if f"length:{path}:{row}" in reference:
        assert lengths == list(reference[f"length:{path}:{row}"]), path
        got, want = got[: lengths[0]], want[: lengths[0]]
    elif got.ndim == want.ndim > 1:  # two sequence axes, which come first
        got = got[: want.shape[0], : want.shape[1]]
    assert_close(got, want, path)


@pytest.mark.parametrize(
    "name",
    [x if x in QUICK else pytest.param(x, marks=pytest.mark.slow) for x in CASES],
)
def test_results_equal_returnn(name, references):
    case, folder = CASES[name], references / name
    assert not (folder / "error.txt").exists(), (folder / "error.txt").read_text()
    reference = dict(np.load(folder / "reference.npz"))
    batch = {key[6:]: x for key, x in reference.items() if key.startswith("input:")}
    model, rows = imported_model(case, folder), range(len(case.frames))

    outputs = model(**batch)
    for path in case.outputs:
        for row in rows:
            check_output(outputs, reference, path, row)

    want = sum(reference[f"loss::{row}"] for row in rows) + reference["decay::0"]
    if want:
        losses = model.losses(**batch, training=False)
        got = sum(float(loss.total) for loss in losses.values())
        assert_close(got - case.offset * sum(case.labels), want, "the loss")

    if case.beam_size:
        found = model.search(**batch, beam_size=case.beam_size)
        for row in rows:
            labels = found["output"][row, 0, : found["output_lens"][row, 0]].numpy()
            # Ours keep their end label.
            assert list(np.trim_zeros(labels, "b")) == list(reference[f"best::{row}"])
