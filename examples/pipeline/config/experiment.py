"""Renders the tagger, trains it in RETURNN, recognises with it, and exports it."""

# Neither library is on a registry, so mypy cannot see them.
# mypy: disable-error-code="import-not-found"

import sys
from typing import Any

from i6_core.returnn import ReturnnConfig, ReturnnForwardJobV2, ReturnnTrainingJob
from i6_core.returnn.search import SearchTakeBestJob
from i6_core.serialization import CodeFromFile, Collection
from sisyphus import tk

from codegen.sisyphus import ExportNetworkJob, RenderNetworkJob

SPEC = "tagger.yaml"
DEV = {"class": "Task12AXDataset", "num_seqs": 20, "fixed_random_seed": 1}
RETURNN = {
    "device": "cpu",
    "returnn_python_exe": tk.Path(sys.executable, hash_overwrite="python"),
    "returnn_root": tk.Path("returnn_checkout", hash_overwrite="returnn"),
}


def config_of(part: str, **options: Any) -> ReturnnConfig:
    render = RenderNetworkJob(SPEC, target="returnn-torch", only=part)
    return ReturnnConfig(
        {"backend": "torch", "batch_size": 500, **options},
        python_epilog=Collection([CodeFromFile(render.out_model)]),
    )


def py() -> None:
    training = ReturnnTrainingJob(
        config_of(
            "losses",
            train={"class": "Task12AXDataset", "num_seqs": 500},
            dev=DEV,
            optimizer={"class": "adam"},
            learning_rate=0.01,
        ),
        num_epochs=2,
        **RETURNN,
    )
    checkpoint = training.out_checkpoints[2]
    recognition = ReturnnForwardJobV2(
        model_checkpoint=checkpoint,
        returnn_config=config_of("search", forward_data=DEV, beam_size=4),
        output_files=["forward.decoder.py"],
        **RETURNN,
    )
    best = SearchTakeBestJob(recognition.out_files["forward.decoder.py"])
    tk.register_output("best.py", best.out_best_search_results)
    tk.register_output("model.onnx", ExportNetworkJob(SPEC, checkpoint).out_model)
