"""Imports Whisper-tiny, and fine-tunes it with LoRA on the recordings.

python examples/speech/fine_tune.py
"""

from __future__ import annotations

import random
from typing import Any

import numpy as np
import torch
from models import best_labels, mean_loss, published
from recordings import SAMPLE_RATE, Recording, normalized, padded, read_parts
from scoring import Errors, count_errors
from tqdm import tqdm
from transformers import WhisperProcessor

PUBLISHED = "openai/whisper-tiny"
ADAPTERS = "dict(rank=8)"
EPOCHS, BATCH_SIZE, LEARNING_RATE = 3, 8, 1e-3
# Whisper knows only audio that is padded to 30 seconds. Less is several times as quick.
USUAL_SECONDS, SILENT_SECONDS = 30, 1


class Batches:
    """Whisper's features and tokens."""

    def __init__(self) -> None:
        self._processor: Any = WhisperProcessor.from_pretrained(PUBLISHED)
        self._tokenizer = self._processor.tokenizer
        self._tokenizer.set_prefix_tokens("en", "transcribe", predict_timestamps=False)

    def for_training(self, recordings: list[Recording]) -> dict[str, np.ndarray]:
        tokens = [np.array(self._tokenizer(f" {x.text}").input_ids) for x in recordings]
        return self._features(recordings) | padded("decoder_input_ids", tokens)

    def for_search(
        self, recordings: list[Recording], seconds: int | None
    ) -> dict[str, np.ndarray]:
        prompts = [np.array(self._tokenizer.prefix_tokens)] * len(recordings)
        features = self._features(recordings, seconds)
        return features | padded("decoder_input_ids", prompts)

    def text(self, tokens: list[int]) -> str:
        return normalized(self._tokenizer.decode(tokens, skip_special_tokens=True))

    def _features(
        self, recordings: list[Recording], seconds: int | None = None
    ) -> dict[str, np.ndarray]:
        rows = []
        for audio in (x.samples() for x in recordings):
            own = len(audio) + SILENT_SECONDS * SAMPLE_RATE
            size = seconds * SAMPLE_RATE if seconds else own
            extracted = self._processor.feature_extractor(
                audio, sampling_rate=SAMPLE_RATE, max_length=size
            )
            rows.append(extracted.input_features[0].T)
        batch = padded("input_features", rows)
        return batch | {"input_features": batch["input_features"].transpose(0, 2, 1)}


def of_like_length(recordings: list[Recording]) -> list[list[Recording]]:
    ordered = sorted(recordings, key=lambda recording: len(recording.text))
    return [ordered[n : n + BATCH_SIZE] for n in range(0, len(ordered), BATCH_SIZE)]


def word_errors(
    model: Any, batches: Batches, test: list[Recording], seconds: int | None = None
) -> Errors:
    said, heard = [], list[str]()
    for group in tqdm(of_like_length(test), "search"):
        found = model.search(**batches.for_search(group, seconds), beam_size=1)
        said += [recording.text for recording in group]
        heard += map(batches.text, best_labels(found))
    return count_errors(said, heard)


def fine_tune(model: Any, batches: list[dict[str, np.ndarray]]) -> None:
    adapters = [weight for weight in model.parameters() if weight.requires_grad]
    print(f"{sum(weight.numel() for weight in adapters):,} weights are trained")
    optimizer = torch.optim.Adam(adapters, LEARNING_RATE)
    steps = [x for _ in range(EPOCHS) for x in random.sample(batches, len(batches))]
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(steps))
    model.train()
    for batch in tqdm(steps, "training"):
        optimizer.zero_grad()
        mean_loss(model, batch).backward()
        optimizer.step()
        schedule.step()
    model.eval()


def main() -> None:
    random.seed(0)
    torch.manual_seed(0)
    (train, _, test), batches = read_parts(), Batches()
    model = published(PUBLISHED, adapters=ADAPTERS, max_new_tokens=64)
    usual = word_errors(model, batches, test, USUAL_SECONDS)
    print(f"word errors before, padded to {USUAL_SECONDS} s: {usual}")
    print("word errors before:", word_errors(model, batches, test))
    fine_tune(model, [batches.for_training(x) for x in of_like_length(train)])
    print("word errors after:", word_errors(model, batches, test))


if __name__ == "__main__":
    main()
