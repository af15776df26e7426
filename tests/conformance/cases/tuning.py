"""Adapters, and the regularisers outside training. Their draws have tests of their own."""

import numpy as np

from tests.conformance.entry import Entry
from tests.helpers.reference import linear


def blocks(x, w):
    for path in "blocks.0", "blocks.1":
        change = 1.5 * w[f"{path}.up.lora_a"] @ w[f"{path}.up.lora_b"]
        x = x + linear(
            np.tanh(linear(x, w, f"{path}.up") + x @ change), w, f"{path}.down"
        )
    return x


ENTRIES = [
    Entry(
        "tuning",
        classes=["random_normal", "random_uniform", "dropout"],
        preamble="""
            modules:
              block:
                inputs: [x]
                network:
                  up: {class: linear, from: x, out_dim: hidden, weight_noise: 0.1}
                  down: {class: linear, from: tanh(up), out_dim: feature}
                  output: x + down
        """,
        network="""
            blocks:
              class: block
              from: x
              repeat: 2
              lora: {rank: 2, paths: [up], alpha: 3}
              freeze: 0.down
              weight_dropout: 0.2
              layer_drop: 0.3
              recompute: true
            noisy: x * random_normal(like=x, mean=2) + random_uniform(shape=[feature], max=3)
            masked: dropout(x, rate=0.5, per_row=false)
        """,
        expected={
            "blocks": blocks,
            "noisy": lambda x: 2 * x + 1.5,
            "masked": lambda x: x,
        },
        edits={
            "like": ("like=x", "like=last(x)"),
            "shape": ("like=x", "shape=[feature]"),
            "mean": ("mean=2", "mean=1"),
            "stddev": ("mean=2", "mean=2, stddev=3"),
            "random_uniform.shape": ("shape=[feature]", "shape=[]"),
            "random_uniform.like": ("shape=[feature]", "like=x"),
            "random_uniform.min": ("max=3", "max=3, min=1"),
            "random_uniform.max": ("max=3", "max=2"),
            "dropout.per_row": ("per_row=false", "per_row=true"),
            "*.lora": ("alpha: 3", "alpha: 4"),
            "*.freeze": ("0.down", "0"),
            "*.weight_noise": ("noise: 0.1", "noise: 0.2"),
            "*.weight_dropout": ("dropout: 0.2", "dropout: 0.1"),
            "*.layer_drop": ("drop: 0.3", "drop: 0.1"),
        },
    )
]
