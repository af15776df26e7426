"""Runs specs in PyTorch."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import codegen

HERE = Path(__file__).parent


def build(spec: Path, only: str | None = None, **render_options: Any) -> Any:
    module: dict[str, Any] = {"__name__": spec.stem}
    exec(codegen.load(spec, only=only).render("torch", **render_options), module)
    return module["Model"]()


def mean_loss(model: Any, batch: dict[str, Any]) -> Any:
    return sum(loss.total / loss.count for loss in model.losses(**batch).values())


def best_labels(found: dict[str, Any]) -> list[list[int]]:
    """Of the loop `decoder`, for each row."""
    rows = zip(found["decoder"][:, 0], found["decoder_lens"][:, 0], strict=True)
    return [labels[:length].tolist() for labels, length in rows]
