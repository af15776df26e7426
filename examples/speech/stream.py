"""Trains a small streaming recogniser, and prints a held-out recording's text as it grows.

python examples/speech/stream.py
"""

from __future__ import annotations

import argparse
import random
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from models import HERE, build, mean_loss
from recordings import SAMPLE_RATE, Recording, padded, read_parts
from scipy import signal
from scoring import count_errors
from tqdm import tqdm

CHARACTERS = " abcdefghijklmnopqrstuvwxyz'"
CHUNK = SAMPLE_RATE * 160 // 1000
BATCH_SIZE = 8


def batches(recordings: list[Recording]) -> list[list[dict[str, np.ndarray]]]:
    """Of similar lengths, each at three speeds."""
    pairs = sorted(((x.samples(), x.text) for x in recordings), key=lambda x: len(x[0]))
    found = []
    for start in range(0, len(pairs), BATCH_SIZE):
        audio, texts = zip(*pairs[start : start + BATCH_SIZE], strict=True)
        labels = [np.array([CHARACTERS.index(x) for x in text]) for text in texts]
        speeds = ([signal.resample_poly(x, n, 10) for x in audio] for n in (9, 10, 11))
        found.append([padded("audio", x) | padded("labels", labels) for x in speeds])
    return found


def train(model: Any, recordings: list[Recording], epochs: int) -> None:
    versions = batches(recordings)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 3e-3, total_steps=epochs * len(versions), pct_start=0.15
    )
    for _ in (progress := tqdm(range(epochs), "training")):
        for speeds in random.sample(versions, len(versions)):
            optimizer.zero_grad()
            (loss := mean_loss(model, random.choice(speeds))).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0)
            optimizer.step()
            schedule.step()
        progress.set_postfix(loss=loss.item())
    model.eval()


def text_of(outputs: dict[str, Any]) -> str:
    labels = outputs["text"][0, : outputs["text_lens"][0]]
    return "".join(CHARACTERS[label] for label in labels)


def heard(model: Any, audio: np.ndarray) -> Iterator[str]:
    """What each chunk adds to the text, and then what the end does."""
    state = model.initial_state(1)
    for start in range(0, len(audio), CHUNK):
        chunk = padded("audio", [audio[start : start + CHUNK]])
        outputs, state = model.step(state, **chunk)
        yield text_of(outputs)
    yield text_of(model.finish(state))


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a streaming recogniser.")
    parser.add_argument("--epochs", type=int, default=60)
    arguments = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    parts = read_parts()
    model = build(HERE / "streaming.yaml", stream="time")
    train(model, parts.train + parts.tune, arguments.epochs)

    shown, text = next(x for x in parts.test if len(x.text) > 40), ""
    print(f"said: {shown.text}")
    for number, more in enumerate(heard(model, shown.samples()), 1):
        text += more
        if more:
            print(f"{number * CHUNK / SAMPLE_RATE:5.2f} s  {text}")

    audio, said = [x.samples() for x in parts.test], [x.text for x in parts.test]
    start = time.perf_counter()
    pieces = [list(heard(model, x)) for x in audio]
    seconds = (time.perf_counter() - start) / sum(map(len, pieces))
    whole = [text_of(model(**padded("audio", [x]))) for x in audio]
    for name, texts in ("streamed", list(map("".join, pieces))), ("whole", whole):
        words, letters = count_errors(said, texts), count_errors(said, texts, list)
        print(f"{name}: word errors {words}, character errors {letters}")
    print(f"a step on {1000 * CHUNK // SAMPLE_RATE} ms takes {1000 * seconds:.1f} ms")


if __name__ == "__main__":
    main()
