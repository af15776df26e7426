"""Constructing an imported 12-block Conformer, against RETURNN's construction of it."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.models import conformer_net_dict
from benchmarks.models.processes import Side
from benchmarks.models.rows import measure

GOALS = {"netgen, to a shape error": 200, "netgen, to a traced graph": 2}
WEIGHTS = "RETURNN, then drawing its weights"


def main(folder: Path) -> None:
    document, spec = str(folder / "conformer.json"), str(folder / "conformer.yaml")
    Path(document).write_text(json.dumps(conformer_net_dict.document()))
    command = [sys.executable, "-m", "codegen", "import", document, "-o", spec]
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    error, graph = GOALS
    sides = {
        error: Side("constructing.shape_error", spec=spec),
        graph: Side("constructing.traced", spec=spec),
        "RETURNN": Side("constructing.returnn", document=document),
        WEIGHTS: Side("constructing.returnn_weights", document=document),
    }
    times = measure(__doc__, sides, {graph: "RETURNN"}, runs=3)
    for name, goal in GOALS.items():
        speed = times["RETURNN"] / times[name]
        verdict = "met" if speed >= goal else "MISSED"
        print(f"  {name}: {speed:.1f} times as fast (goal: {goal}, {verdict})")
    speed = (times["RETURNN"] + times[WEIGHTS]) / times[graph]
    print(f"  with the weights drawn on both sides: {speed:.1f} times as fast")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
