"""A Sisyphus workflow that renders the tagger, and trains it with i6_core."""

# Neither library is on a registry, so mypy cannot see them.
# mypy: disable-error-code="import-not-found"

import sys

from i6_core.returnn import ReturnnConfig, ReturnnTrainingJob
from sisyphus import tk
from sisyphus.delayed_ops import DelayedFormat

from codegen.sisyphus import RenderNetworkJob


def training_job() -> ReturnnTrainingJob:
    render = RenderNetworkJob("tagger.yaml", target="returnn")
    config = ReturnnConfig(
        {
            "backend": "tensorflow",  # i6_core needs it; the epilog narrows it
            "train": {"class": "Task12AXDataset", "num_seqs": 200},
            "batch_size": 500,
            "optimizer": {"class": "adam"},
            "learning_rate": 0.01,
        },
        python_epilog=DelayedFormat('exec(open("{}", "rb").read())', render.out_model),
        python_epilog_hash=render.out_model,
    )
    return ReturnnTrainingJob(
        config,
        num_epochs=2,
        device="cpu",
        returnn_python_exe=tk.Path(sys.executable, hash_overwrite="python"),
        returnn_root=tk.Path("returnn", hash_overwrite="returnn"),  # your checkout
    )


def py() -> None:
    tk.register_output("scores", training_job().out_learning_rates)
