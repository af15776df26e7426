"""The published weights of wav2vec2, in the model of wav2vec2.yaml."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from models import HERE, build
from safetensors.numpy import load_file

PUBLISHED = "facebook/wav2vec2-base-960h"
# From the keys of `transformers` to our paths. Each is applied in turn.
_RENAMES = [
    (r"^wav2vec2\.(encoder\.|feature_extractor\.)?", ""),
    (r"conv_layers\.0\.conv", "first"),
    (r"conv_layers\.0\.layer_norm", "first_norm"),
    *((rf"conv_layers\.{1 + i}\.conv", f"wide.{i}") for i in range(4)),
    *((rf"conv_layers\.{5 + i}\.conv", f"narrow.{i}") for i in range(2)),
    (r"feature_projection\.layer_norm", "feature_norm"),
    (r"feature_projection\.|feed_forward\.", ""),
    (r"pos_conv_embed\.conv", "positions"),
    (r"^layer_norm", "norm"),
    (r"(norm\.)weight", r"\1scale"),
    ("final_layer_norm", "output"),
    ("layer_norm", "att_norm"),
    *(
        (rf"attention\.{x[0]}\w*", f"att.{x}")
        for x in ("query", "key", "value", "output")
    ),
    ("intermediate_dense", "up"),
    ("output_dense", "down"),
    ("lm_head", "logits"),
]


def load_wav2vec2() -> Any:
    weights = {}
    for key, x in load_file(hf_hub_download(PUBLISHED, "model.safetensors")).items():
        for old, new in _RENAMES:
            key = re.sub(old, new, key)
        weights[key] = x.T
    length, direction = (weights.pop(f"positions.weight_{x}") for x in "gv")
    norm = np.linalg.norm(direction, axis=(1, 2), keepdims=True)
    weights["positions.weight"] = length * direction / norm
    model = build(HERE / "wav2vec2.yaml")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "weights.npz"), allow_pickle=False, **weights)
        model.load_weights(Path(folder, "weights.npz"))
    return model.eval()
