"""The goldens that have a loss, shrunk, each with a batch."""

import numpy as np
import tensorflow as tf

from tests.helpers.models import build
from tests.helpers.paths import GOLDEN

_rng = np.random.default_rng(0)
_FRAMES = {
    "data": _rng.normal(size=[2, 20, 4]).astype("float32"),
    "data_lens": np.int32([20, 13]),
}
_LABELS = {
    "labels": np.int32([[3, 1, 2, 0], [2, 0, 0, 0]]),
    "labels_lens": np.int32([4, 2]),
}
_TOKENS = np.int32([[1, 4, 4, 2], [3, 1, 0, 0]])
_BLOCKS = {"num_layers": 1, "model": 16, "heads": 2, "vocab": 5}

# The params, and the batch.
TINY = {
    "attention_decoder": (
        {"mfcc": 4, "hidden": 8, "key": 6, "vocab": 5},
        _FRAMES | _LABELS,
    ),
    "conformer": (_BLOCKS | {"mel": 4, "channels": 4}, _FRAMES | _LABELS),
    "lm_fusion": ({"mel": 4, "hidden": 16, "vocab": 5}, _FRAMES | _LABELS),
    "transducer": ({"mel": 4, "hidden": 16, "vocab": 5}, _FRAMES | _LABELS),
    "transformer": (
        _BLOCKS | {"source_vocab": 5},
        {"source": _TOKENS, "source_lens": np.int32([4, 2])} | _LABELS,
    ),
    "transformer_encoder": (_BLOCKS | {"tags": 4}, {"tokens": _TOKENS} | _LABELS),
}


def tiny(name, **render_options):
    """The generated module and its batch."""
    params, batch = TINY[name]
    return build(GOLDEN / f"{name}.yaml", params, **render_options), batch


def signature_of(batch):
    """With an unknown batch size and unknown lengths."""
    return {
        name: tf.TensorSpec([None] * min(x.ndim, 2) + list(x.shape[2:]), x.dtype)
        for name, x in batch.items()
    }


def mean_loss(model, batch, training):
    losses = model.losses(**batch, training=training).values()
    return sum(loss.total / loss.count for loss in losses)


def weights_of(model):
    return {path: weight.numpy() for path, weight in model.parameters().items()}
