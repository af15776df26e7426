"""Tries RASR's graphs on the hypotheses that the model's own search finds."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from codegen.export.onnx_graphs import Session
from codegen.export.scorer_steps import LOG_PROBS
from codegen.export.trials import compare
from codegen.running.arrays import Arrays

ENCODED = "encoder_states"
SIZE = "encoder_states_size"
_BEAM_SIZE = 3
_STEPS = 6


class Choice(NamedTuple):
    """One step of the first row's beam."""

    log_probs: Any
    running: Any
    sources: Any
    labels: Any


class _Enough(Exception):
    pass


def first_choices(module: Any, model: Any, batch: Arrays) -> list[Choice]:
    choices: list[Choice] = []
    choose = module.Beam.choose

    def noted(beam: Any, log_probs: Any, state: Any) -> Any:
        running = beam.hypotheses.running
        labels, state = choose(beam, log_probs, state)
        parts = log_probs.expand(*running.shape, -1), running, beam.sources, labels
        if beam.rows[0] == 0 and running[0].any():
            choices.append(Choice(*(part[0].numpy() for part in parts)))
        if beam.i == _STEPS:
            raise _Enough
        return labels, state

    module.Beam.choose = noted
    try:
        with contextlib.suppress(_Enough):
            model.search(**batch, beam_size=_BEAM_SIZE)
    finally:
        module.Beam.choose = choose
    return choices


def try_graphs(folder: Path, cases: list[tuple[Arrays, list[Choice]]]) -> None:
    graphs = {path.stem: Session(path) for path in folder.glob("*.onnx")}
    for batch, choices in cases:
        encoded = {}
        if "encoder" in graphs:
            whole = graphs["encoder"](batch)
            size = whole[SIZE][:1]
            encoded = {ENCODED: whole[ENCODED][:1, : size[0]], SIZE: size}
        first = graphs["state_initializer"](encoded)
        states = {name: np.repeat(x, _BEAM_SIZE, axis=0) for name, x in first.items()}
        for number, choice in enumerate(choices, start=1):
            scores = graphs["scorer"](states)["scores"][choice.running]
            wanted = choice.log_probs[choice.running]
            compare({LOG_PROBS: -scores}, {LOG_PROBS: wanted}, batch)
            if number < len(choices):
                given = {f"{name}_in": x[choice.sources] for name, x in states.items()}
                found = graphs["state_updater"](
                    encoded | given | {"token": choice.labels}
                )
                states = {name: found[f"{name}_out"] for name in states}
