"""The sizes, inputs and weights that all sides of a comparison work on."""

import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

Arrays = dict[str, Any]

BEAM = 12
# The sizes of the golden specs.
MODEL, HEADS, FF, KERNEL, VOCAB = 512, 8, 2048, 32, 8000
HIDDEN, MFCC, EMBED, LABELS, POOL = 256, 40, 128, 1030, 4
TRANSFORMER_LAYERS = 2  # in the encoder and in the decoder


class Work(NamedTuple):
    """One side's job, and what its first run gave. No side has dropout."""

    run: Callable[[], object]
    results: Arrays


def weight(path: str, shape: Sequence[int]) -> Any:
    """The values of the weight that netgen has at this path, in netgen's layout."""
    rng = np.random.default_rng(zlib.crc32(path.encode()))
    noise = rng.standard_normal(tuple(shape), np.float32)
    if len(shape) > 1:
        return noise / math.sqrt(math.prod(shape[:-1]))
    return 0.1 * noise + path.endswith((".scale", ".variance"))


def ragged(
    name: str, rows: int, steps: int, size: int, sparse: bool = False, shortest: int = 0
) -> Arrays:
    """An input whose lengths are spread evenly from `shortest`, or half, to `steps`."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    lens = np.linspace(steps, shortest or steps // 2, rows).astype(np.int32)
    lens = np.random.default_rng(0).permutation(lens)
    real = np.arange(steps) < lens[:, None]
    if sparse:
        values = rng.integers(1, size, real.shape, np.int32) * real
    else:
        values = rng.standard_normal((rows, steps, size), np.float32) * real[..., None]
    return {name: values, f"{name}_lens": lens}


def blstm_batch(shortest: int = 0) -> Arrays:
    return ragged("x", 16, 200, HIDDEN, shortest=shortest)


def conformer_batch() -> Arrays:
    return ragged("x", 8, 200, MODEL)


def translation_batch() -> Arrays:
    source = ragged("source", 16, 40, VOCAB, sparse=True)
    return source | ragged("labels", 16, 40, VOCAB, sparse=True)


def sentence() -> Arrays:
    return ragged("source", 1, 40, VOCAB, sparse=True)


def utterances() -> Arrays:
    return ragged("data", 16, 200, MFCC)


def speech_batch() -> Arrays:
    return utterances() | ragged("labels", 16, 40, LABELS, sparse=True)
