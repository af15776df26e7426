"""The example experiment under the real Sisyphus manager, with i6_core's own jobs."""

import ast
import importlib.util
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.helpers.paths import ROOT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not all(map(importlib.util.find_spec, ("sisyphus", "i6_core"))),
        reason="Sisyphus and i6_core are on no registry",
    ),
]
RECOGNITION = ["RenderNetworkJob", "ReturnnForwardJobV2", "SearchTakeBestJob"]
ALL = sorted(
    [*RECOGNITION, "ExportNetworkJob", "RenderNetworkJob", "ReturnnTrainingJob"]
)
DUMP = """
import pickle
from returnn.datasets import init_dataset

dev = init_dataset({"class": "Task12AXDataset", "num_seqs": 20, "fixed_random_seed": 1})
dev.init_seq_order(1)
dev.load_seqs(0, 20)
rows = [(dev.get_tag(i), dev.get_data(i, "data"), dev.get_data(i, "classes")) for i in range(20)]
with open("dev.pickle", "wb") as file:
    pickle.dump(rows, file)
"""


def held_out(folder):
    """In another process, since RETURNN's datasets turn TensorFlow's eager mode off."""
    subprocess.run([sys.executable, "-c", DUMP], cwd=folder, check=True)
    return pickle.loads((folder / "dev.pickle").read_bytes())


class Experiment:
    def __init__(self, folder):
        self.folder = shutil.copytree(ROOT / "examples" / "pipeline", folder)
        (folder / "work").mkdir()
        # The package index has RETURNN without this script.
        (folder / "returnn_checkout").mkdir()
        script = (
            "from returnn.__main__ import main\nif __name__ == '__main__': main()\n"
        )
        (folder / "returnn_checkout" / "rnn.py").write_text(script)
        self.finished = set()

    def edit(self, old, new):
        spec = self.folder / "tagger.yaml"
        assert old in spec.read_text()
        spec.write_text(spec.read_text().replace(old, new))

    def new_jobs(self):
        """The classes of the jobs that one run of the manager finishes."""
        done = subprocess.run(
            [sys.executable, "-m", "sisyphus", "manager", "-r", "config/experiment.py"],
            cwd=self.folder,
            # i6_core formats each config with the black that it finds on the path.
            env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"},
            input="c\n",
            capture_output=True,
            text=True,
            timeout=900,
        )
        log = done.stdout + done.stderr
        assert "All output calculated" in log or "All calculations are done" in log, log
        before = self.finished
        self.finished = {x.parent for x in (self.folder / "work").rglob("finished")}
        return sorted(Path(job).stem for job in self.finished - before)


def test_an_edit_reruns_just_what_it_changes(tmp_path):
    import onnxruntime

    experiment = Experiment(tmp_path / "setup")
    assert experiment.new_jobs() == ALL

    output = experiment.folder / "output"
    best = ast.literal_eval((output / "best.py").read_text())
    session = onnxruntime.InferenceSession(output / "model.onnx")
    wanted, searched, by_frame = [], [], []
    for tag, x, classes in held_out(tmp_path):
        given = {"data": x[None], "data_lens": np.int32([len(x)])}
        by_frame += list(session.run(["log_probs"], given)[0][0].argmax(-1))
        searched += map(int, best[tag].split())
        wanted += list(classes)
    assert np.mean(np.equal(searched, wanted)) > 0.85
    assert np.mean(np.equal(by_frame, wanted)) > 0.85

    experiment.edit("hidden", "units")
    experiment.edit("network:\n  encoder", "network:\n  # a remark\n  encoder")
    assert experiment.new_jobs() == []
    experiment.edit("frame_scale: 0.3", "frame_scale: 0.5")
    assert experiment.new_jobs() == RECOGNITION
    experiment.edit("units: 16", "units: 17")
    assert experiment.new_jobs() == ALL
