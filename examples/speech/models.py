"""Runs specs in PyTorch."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import codegen

HERE = Path(__file__).parent


def build(spec: Path, params: dict[str, Any] | None = None, **options: Any) -> Any:
    module: dict[str, Any] = {"__name__": spec.stem}
    exec(codegen.load(spec, params).render("torch", **options), module)
    return module["Model"]()


def published(name: str, **params: Any) -> Any:
    """A model of the Hugging Face hub, with its weights."""
    with tempfile.TemporaryDirectory() as folder:
        spec, weights = Path(folder, "model.yaml"), Path(folder, "model.npz")
        command = ["import", f"hf:{name}", "-o", str(spec), "--weights", str(weights)]
        subprocess.run([sys.executable, "-m", "codegen", *command], check=True)
        model = build(spec, params)
        model.load_weights(weights, skip=["*lora_*"] if "adapters" in params else [])
    return model.eval()


def mean_loss(model: Any, batch: dict[str, Any]) -> Any:
    return sum(loss.total / loss.count for loss in model.losses(**batch).values())


def best_labels(found: dict[str, Any]) -> list[list[int]]:
    """Of the loop `decoder`, for each row."""
    rows = zip(found["decoder"][:, 0], found["decoder_lens"][:, 0], strict=True)
    return [labels[:length].tolist() for labels, length in rows]
