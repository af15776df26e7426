"""A row that has finished leaves the batch, and the others find what they would with it."""

import textwrap
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from tests.conformance.batches import Batches
from tests.conformance.entry import Input, all_entries
from tests.helpers.models import build, randomize_weights

# These cannot stand in a searched loop, or not with all the options of their entries.
LEFT_OUT = {"choice", "rec", "ctc_greedy_decode"}
ENTRIES = [e for e in all_entries() if LEFT_OUT.isdisjoint(e.covered_classes)]
SEEN_ROWS = []


def total(x):
    """One number for each row, from all that it holds."""
    SEEN_ROWS.append(x.shape[0])
    return tf.reduce_sum(tf.sin(tf.cast(x, tf.float32)), range(1, len(x.shape)))


def in_a_search(network, outputs):
    call = f'function="{__name__}:total", shape=[batch], dtype=float32'
    totals = " + ".join(f"python({name}, {call})" for name in outputs)
    layers = f"""{textwrap.dedent(network)}
next_odds: {{class: embedding, from: prev:next_label, out_dim: 5}}
next_scores: log_softmax(next_odds * ({totals}))
next_label: {{class: choice, from: next_scores}}"""
    head = "searched:\n  class: rec\n  end: false\n  max_steps: limit\n  network:\n"
    return head + textwrap.indent(layers, "    ")


def spec_of(entry):
    searching = replace(
        entry,
        inputs={**entry.inputs, "limit": Input("batch", "int32")},
        network=in_a_search(entry.network, entry.expected),
        expected={"limit": None},
    )
    return searching.spec


def arguments_of(entry):
    batches = Batches(entry)
    limit = np.resize(np.int32([3, 1, 0, 2]), len(batches.rows))
    return batches.arguments(batches.rows, spare=1) | {"limit": limit}


def test_each_step_sees_only_the_rows_that_still_run():
    entry = replace(ENTRIES[0], inputs={"x": Input()}, network="y: x", expected=["y"])
    model = build(spec_of(entry), optimize=False).Model()
    SEEN_ROWS.clear()
    found = model.search(**arguments_of(entry), beam_size=2)
    assert SEEN_ROWS == [3, 2, 1]
    assert found["searched_lens"].numpy().tolist() == [[3, 3], [1, 1], [0, 0], [2, 2]]


def test_a_history_grows_on_after_a_row_has_left():
    network = """
        embed: {class: embedding, from: prev:next_label, out_dim: hidden}
        y: {class: self_attention, from: embed, heads: 2, causal: true}"""
    entry = replace(ENTRIES[0], inputs={"x": Input()}, network=network, expected=["y"])
    check_against_the_whole_batch(entry)


@pytest.mark.slow
@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_class_in_a_search(entry):
    check_against_the_whole_batch(entry)


def check_against_the_whole_batch(entry):
    shrinking, whole = (
        build(spec_of(entry), optimize=False, xla=xla).Model() for xla in (False, True)
    )
    for model in (shrinking, whole):
        randomize_weights(model.parameters())
    arguments = arguments_of(entry)
    expected = whole.search(**arguments, beam_size=2)
    graph = tf.function(shrinking.search, autograph=False)
    for search in (shrinking.search, graph):
        for name, found in search(**arguments, beam_size=2).items():
            np.testing.assert_allclose(found, expected[name], atol=1e-4, err_msg=name)
