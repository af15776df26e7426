"""Branches.

The harness needs one row of output for each row of input, and a batch axis in every
input. So `if` without `default`, and `cond` on an input, are in tests/lowering/branches/.
"""

import numpy as np

from tests.conformance.entry import Entry
from tests.helpers.reference import linear

ENTRIES = [
    Entry(
        "branches",
        classes=["if_else", "if", "cond", "training"],
        network="""
            routed:
              class: if_else
              cond: length(x) > 2
              then: {output: {class: linear, from: x, out_dim: feature}}
              else: {output: tanh(x)}
            filled: {class: if, cond: length(x) < 4, then: {output: x * x}, default: -x}
            whole:
              class: cond
              cond: not training()
              then: {output: 2 * x}
              else: {output: x + 1}
        """,
        expected={
            "routed": lambda x, w: (
                linear(x, w, "routed.then.output") if len(x) > 2 else np.tanh(x)
            ),
            "filled": lambda x: x * x if len(x) < 4 else -x,
            "whole": lambda x: 2 * x,
        },
        edits={
            "if_else.cond": ("> 2", "> 1"),
            "if.cond": ("< 4", "< 3"),
            "if.default": ("default: -x", "default: x"),
            "cond.cond": ("not training()", "training()"),
        },
    )
]
