"""Training and searching the generated PyTorch model."""

import math
from pathlib import Path
from typing import Any

import hyper
import numpy as np
import torch
from lexicon import Batch, Lexicon, batches_from
from tqdm import tqdm


def learning_rate(step: int, steps: int) -> float:
    if step < hyper.WARMUP_STEPS:
        return hyper.LEARNING_RATE * step / hyper.WARMUP_STEPS
    share = (step - hyper.WARMUP_STEPS) / steps
    return hyper.LEARNING_RATE * (1 + math.cos(math.pi * share)) / 2


def train(model: Any, lexicon: Lexicon, steps: int, folder: Path) -> list[float]:
    """Goes on from the last checkpoint, if any. Returns the loss of every step."""
    optimizer = torch.optim.Adam(
        model.parameters(), betas=(0.9, hyper.BETA_2), eps=hyper.EPSILON
    )
    curve: list[float] = []
    checkpoint = folder / "checkpoint.pt"
    if checkpoint.exists():
        weights, moments, curve = torch.load(checkpoint)
        model.load_state_dict(weights)
        optimizer.load_state_dict(moments)
        print(f"Resuming after step {len(curve)}")

    model.train()
    done = len(curve)
    progress = tqdm(range(done, steps), "training", initial=done, total=steps)
    for step, batch in zip(progress, batches_from(lexicon, done), strict=False):
        optimizer.param_groups[0]["lr"] = learning_rate(step, steps)
        ce = model.losses(**batch)["ce"]
        loss = ce.total / ce.count
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), hyper.LARGEST_NORM)
        optimizer.step()
        curve.append(loss.item())
        if (step + 1) % hyper.SAVE_EVERY == 0 or step + 1 == steps:
            folder.mkdir(exist_ok=True)
            # Written beside it first, so that Ctrl-C leaves a whole checkpoint.
            draft = checkpoint.with_suffix(".draft")
            torch.save((model.state_dict(), optimizer.state_dict(), curve), draft)
            draft.replace(checkpoint)
            progress.set_postfix(loss=np.mean(curve[-hyper.SAVE_EVERY :]))
    return curve


def searcher(model: Any) -> Any:
    """A function from a batch to the results of a search."""
    return lambda batch: model.search(**batch, beam_size=hyper.BEAM_SIZE)


def outputs(model: Any, batch: Batch) -> Any:
    with torch.no_grad():
        return model.eval()(**batch)
