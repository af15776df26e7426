"""Greedy CTC decoding among other layers, and its mistakes."""

import numpy as np
import pytest

from codegen import SpecError
from tests.helpers.models import build, load_text

HEAD = """
dims: {time: dynamic, vocab: 2, classes: vocab + 1}
inputs:
  x: {shape: [batch, time, classes]}
  wanted: {shape: [batch], dtype: bool}
modules:
  decoder: {inputs: [scores], network: {output: ctc_greedy_decode(scores)}}
network:
"""
PATHS = [[1, 1, 2, 1, 0, 0], [2, 0, 2, 2, 1, 1]]
BATCH = {"x": np.eye(3)[PATHS], "x_lens": [6, 4], "wanted": [False, True]}


@pytest.mark.parametrize(
    "output, expected",
    [
        ("ctc_greedy_decode(x)", [[1, 1, 0], [0]]),
        ("ctc_greedy_decode(0 * x)", [[0], [0]]),
        ("{class: decoder, from: x}", [[1, 1, 0], [0]]),
        ("{class: if, cond: wanted, then: {output: ctc_greedy_decode(x)}}", [[0]]),
        ("ctc_greedy_decode(one_hot(ctc_greedy_decode(x)), blank=0)", [[1], []]),
        (
            "{class: rec, axis: 'dim_of(y, axis=time)',"
            " network: {output: prev:output + step_index()}}"
            "\n  y: ctc_greedy_decode(x)",
            [[0, 1, 3], [0]],
        ),
    ],
)
def test_worked_examples(output, expected):
    out = build(HEAD + f"  output: {output}").Model()(**BATCH)
    rows = zip(out["output"].numpy(), out["output_lens"].numpy(), strict=True)
    assert [list(row[:length]) for row, length in rows] == expected


def test_with_the_blank_last_the_labels_index_the_vocabulary():
    spec = HEAD + "  output: one_hot(ctc_greedy_decode(x)) + range(vocab)"
    assert build(spec).Model()(**BATCH)["output"].shape == (2, 6, 2)


@pytest.mark.parametrize(
    "output, message",
    [
        ("ctc_greedy_decode(last(x))", "must be [batch, time, classes]"),
        ("ctc_greedy_decode(x, blank=3)", "`blank` is 3"),
        ("ctc_greedy_decode(expand(argmax(x) + 0.5, dim=1))", "no room for a label"),
        (
            "{class: rec, axis: time, network: {output: ctc_greedy_decode(x)}}",
            "cannot stand in a loop",
        ),
    ],
)
def test_mistakes(output, message):
    with pytest.raises(SpecError) as error:
        load_text(HEAD + f"  output: {output}")
    assert message in str(error.value)
