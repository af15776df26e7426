"""The English prompts of Asterisk, spoken by Allison Smith (CC BY-SA 3.0).

Debian has them as asterisk-core-sounds-en-wav, and their texts as asterisk-core-sounds-en.
"""

from __future__ import annotations

import gzip
import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import signal
from scipy.io import wavfile

SOUNDS = Path("/usr/share/asterisk/sounds/en_US_f_Allison")
TEXTS = Path("/usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz")
SAMPLE_RATE = 16000
_MOST_WORDS = 40  # which leaves out all that last over 30 seconds


class Recording(NamedTuple):
    name: str
    text: str

    def samples(self) -> np.ndarray:
        rate, samples = wavfile.read(SOUNDS / f"{self.name}.wav")
        resampled = signal.resample_poly(samples / 2**15, SAMPLE_RATE, rate)
        return np.asarray(resampled, "float32")


class Parts(NamedTuple):
    train: list[Recording]
    tune: list[Recording]
    test: list[Recording]


def normalized(text: str) -> str:
    return " ".join(re.findall(r"[a-z0-9]+(?:'[a-z]+)?", text.lower()))


def read_parts() -> Parts:
    """Split by text, so no part has another's. Single words are only for training."""
    if not (TEXTS.exists() and SOUNDS.exists()):
        raise SystemExit(
            "install Debian's asterisk-core-sounds-en and asterisk-core-sounds-en-wav"
        )
    parts = Parts([], [], [])
    with gzip.open(TEXTS, "rt", encoding="utf-8") as lines:
        entries = [line.partition(": ") for line in lines]
    for name, _, written in entries:
        text = normalized(written)
        words = len(text.split())
        # With digits, signs or a note, what is written is not what is said.
        is_plain = not re.search(r"[\d\[(<*#]", written) and 0 < words <= _MOST_WORDS
        if is_plain and (SOUNDS / f"{name}.wav").exists():
            lot = zlib.crc32(text.encode()) % 10 if words > 1 else 0
            part = parts.train if lot < 6 else parts.tune if lot < 8 else parts.test
            part.append(Recording(name, text))
    return parts


def padded(name: str, rows: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """One input of a model, and its lengths."""
    lens = np.array([len(row) for row in rows], "int32")
    batch = np.zeros([len(rows), lens.max(), *rows[0].shape[1:]], rows[0].dtype)
    for index, row in enumerate(rows):
        batch[index, : len(row)] = row
    return {name: batch, f"{name}_lens": lens}
