"""Decodes recordings with wav2vec2, with and without a language model.

python examples/speech/decode.py
"""

from __future__ import annotations

import copy
import itertools
import json
import random
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from models import HERE, best_labels, build, mean_loss, published
from recordings import Recording, normalized, padded, read_parts
from scoring import Errors, count_errors
from tqdm import tqdm

PUBLISHED = "facebook/wav2vec2-base-960h"
BEAM_SIZE = 8
EPOCHS = 60
LM_SCALES = (0.25, 0.5, 1.0, 1.5)
LABEL_REWARDS = (0.0, 1.0, 2.0)


class Characters:
    """wav2vec2's labels. A `|` follows each word, and the label 0 ends a text."""

    def __init__(self) -> None:
        file = Path(hf_hub_download(PUBLISHED, "vocab.json"))
        self.labels = json.loads(file.read_text(encoding="utf-8"))
        self.letters = {label: x for x, label in self.labels.items() if len(x) == 1}

    def batch(self, recordings: list[Recording]) -> dict[str, np.ndarray]:
        texts = (f"{x.text} ".upper().replace(" ", "|") for x in recordings)
        rows = [np.array([*map(self.labels.get, text), 0]) for text in texts]
        return padded("labels", rows)

    def text(self, labels: list[int]) -> str:
        return normalized("".join(self.letters.get(label, "") for label in labels))


def acoustic_scores(model: Any, recordings: list[Recording]) -> dict[str, np.ndarray]:
    rows = []
    for recording in tqdm(recordings, "wav2vec2"):
        x = recording.samples()
        x = (x - x.mean()) / np.sqrt(x.var() + 1e-7)
        with torch.no_grad():
            logits = model(**padded("input_values", [x]))["logits"][0]
        rows.append(logits.log_softmax(-1).numpy())
    return padded("log_probs", rows)


def train_language_model(
    model: Any, characters: Characters, train: list[Recording], tune: list[Recording]
) -> None:
    """Keeps the weights of the epoch that does best on `tune`."""
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    least, best = float("inf"), model.state_dict()
    for _ in tqdm(range(EPOCHS), "language model"):
        model.train()
        shuffled = random.sample(train, len(train))
        for start in range(0, len(shuffled), 16):
            optimizer.zero_grad()
            mean_loss(model, characters.batch(shuffled[start : start + 16])).backward()
            optimizer.step()
        loss = mean_loss(model.eval(), characters.batch(tune)).item()
        if loss < least:
            least, best = loss, copy.deepcopy(model.state_dict())
    model.load_state_dict(best)
    print(f"perplexity of a character: {np.exp(least):.2f}")


def main() -> None:
    random.seed(0)
    torch.manual_seed(0)
    train, tune, test = read_parts()
    print(f"{len(train)} texts to train, {len(tune)} to tune, {len(test)} to test")
    characters, acoustic = Characters(), published(PUBLISHED)
    tune_scores, test_scores = (acoustic_scores(acoustic, x) for x in (tune, test))
    decoder = build(HERE / "ctc_lm.yaml")
    train_language_model(decoder, characters, train, tune)

    def errors(
        recordings: list[Recording], scores: dict[str, Any], scale: float, reward: float
    ) -> Errors:
        found = decoder.search(
            **scores, lm_scale=scale, label_reward=reward, beam_size=BEAM_SIZE
        )
        heard = map(characters.text, best_labels(found))
        return count_errors((x.text for x in recordings), heard)

    settings = tqdm(list(itertools.product(LM_SCALES, LABEL_REWARDS)), "tuning")
    scale, reward = min(settings, key=lambda pair: errors(tune, tune_scores, *pair))
    print(f"lm_scale {scale}, label_reward {reward}")
    print("word errors without the language model:", errors(test, test_scores, 0, 0))
    print("word errors with it:", errors(test, test_scores, scale, reward))


if __name__ == "__main__":
    main()
