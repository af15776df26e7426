"""`if` without `default` gives a smaller batch, on which any network can go on."""

import numpy as np
import pytest
import tensorflow as tf

from tests.conformance.harness import assert_rows
from tests.helpers.models import build, in_mode, pad_batch, randomize_weights
from tests.helpers.reference import last, lstm, pool
from tests.lowering.branches.branch_cases import decayed

HEAD = """
    dims: {time: dynamic, feature: 3}
    inputs:
      x: {shape: [batch, time, feature]}
      chosen: {shape: [batch], dtype: bool}
"""
FURTHER_LAYERS = """
    network:
      kept:
        class: if
        cond: chosen
        then:
          output: 2 * x
          halved: {class: pool, from: x, mode: max, size: 2}
          one: 1.0
      memory: {class: lstm, from: kept, out_dim: 2}
      halved: kept.halved + pool(kept, mode=mean, size=2) * kept.one
      loop:
        class: rec
        axis: dim_of(kept, axis=time)
        network:
          output:
            class: if
            cond: step_index() < length(kept)
            then: {output: rec_unstack(kept) + 0.5 * prev:output}
            default: 0
      routed:
        class: if_else
        cond: length(kept) > 2
        then: {output: last(kept)}
        else: {output: 0}
    outputs: [memory, halved, loop, routed]
"""
INNER_DIMS = """
    network:
      kept:
        class: if
        cond: chosen
        then:
          count:
            class: rec
            end: output >= length(x)
            max_steps: 4
            network: {output: step_index() + 1}
          short: {class: if, cond: length(x) < 4, then: {output: x}}
          sums:
            class: rec
            axis: dim_of(short, axis=time)
            network: {output: rec_unstack(short) + 0.5 * prev:output}
    outputs:
      count: kept.count
      short: kept.short
      sums: kept.sums
      long: pad(kept.count, padding=[1, 0])
"""
SEQUENCES = [
    np.random.default_rng(length).normal(size=[length, 3]).astype(np.float32)
    for length in (5, 0, 2, 3)
]
LENS = np.int32([len(x) for x in SEQUENCES])
MASKS = ([True, True, False, True], [False, False, True, False], [False] * 4)
SIGNATURE = [
    tf.TensorSpec([None, None, 3]),
    tf.TensorSpec([None], tf.int32),
    tf.TensorSpec([None], tf.bool),
]
each_mode = pytest.mark.parametrize(
    "mode", ["eager", pytest.param("graph", marks=pytest.mark.slow), "xla"]
)


def results(model, mode):
    """The outputs for each mask, with the sequences that it keeps."""

    def call(x, lens, chosen):
        return model(x=x, x_lens=lens, chosen=chosen)

    run = in_mode(mode, call, SIGNATURE, autograph=False)
    for mask in MASKS:
        outputs = run(pad_batch(SEQUENCES), LENS, np.array(mask))
        kept = [x for x, holds in zip(SEQUENCES, mask, strict=True) if holds]
        yield {name: y.numpy() for name, y in outputs.items()}, kept


def assert_output(outputs, name, rows):
    assert len(outputs[name]) == len(rows), name
    if f"{name}_lens" in outputs:
        assert outputs[f"{name}_lens"].tolist() == [len(row) for row in rows], name
    if rows:
        assert_rows(outputs[name], rows, name)


@each_mode
def test_sequence_layers_loops_and_branches_follow(mode):
    model = build(HEAD + FURTHER_LAYERS).Model()
    w = randomize_weights(model.parameters())
    references = {
        "memory": lambda x: lstm(2 * x, w, "memory"),
        "halved": lambda x: pool(x, np.max, 2) + pool(2 * x, np.mean, 2),
        "loop": lambda x: decayed(2 * x),
        "routed": lambda x: last(2 * x) * (len(x) > 2),
    }
    for outputs, kept in results(model, mode):
        for name, reference in references.items():
            assert_output(outputs, name, [reference(x) for x in kept])


@each_mode
def test_dims_made_inside_leave_with_their_lengths(mode):
    for outputs, kept in results(build(HEAD + INNER_DIMS).Model(), mode):
        counts = [np.arange(np.clip(len(x), 1, 4) + 1) for x in kept]
        short = [x for x in kept if len(x) < 4]
        assert_output(outputs, "count", [count[1:] for count in counts])
        assert_output(outputs, "long", counts)
        assert_output(outputs, "short", short)
        assert_output(outputs, "sums", [decayed(x) for x in short])


@each_mode
def test_statistics_losses_and_gradients_see_only_the_true_rows(mode):
    model = build(HEAD + """
    network:
      kept: {class: if, cond: chosen, then: {output: last(x)}}
      output: {class: batch_norm, from: kept + 1, momentum: 1}
    losses:
      norms: {class: loss, from: output * output}
      logs: {class: loss, from: log(abs(kept)), mask: kept > 0}
    """).Model()

    def step(x, lens, chosen):
        with tf.GradientTape() as tape:
            tape.watch(x)
            losses = model.losses(x=x, x_lens=lens, chosen=chosen, training=True)
        return losses, tape.gradient(losses["logs"].total, x)

    chosen = np.array([True, False, False, True])
    run = in_mode(mode, step, SIGNATURE, autograph=False)
    losses, gradient = run(pad_batch(SEQUENCES), LENS, chosen)
    ends = np.array([SEQUENCES[0][-1], SEQUENCES[3][-1]])
    assert (losses["norms"].count, losses["logs"].count) == (6, (ends > 0).sum())
    np.testing.assert_allclose(losses["logs"].total, np.log(ends[ends > 0]).sum(), 1e-5)
    mean = model.parameters()["output.mean"]
    np.testing.assert_allclose(mean, ends.mean(0) + 1, atol=1e-6)
    expected = np.zeros(gradient.shape)
    expected[chosen, LENS[chosen] - 1] = (ends > 0) / ends
    np.testing.assert_allclose(gradient, expected, rtol=1e-5)


@pytest.mark.parametrize("in_place", [False, True], ids=["split", "in_place"])
def test_search_runs_on_the_true_rows(in_place):
    spec = HEAD + """
    network:
      kept: {class: if, cond: chosen, then: {output: x}}
      output:
        class: rec
        axis: dim_of(kept, axis=time)
        network:
          output:
            class: choice
            from: log_softmax(rec_unstack(kept))
            target: argmax(kept)
    """
    found = (
        build(spec, xla=in_place)
        .Model()
        .search(
            x=pad_batch(SEQUENCES),
            x_lens=LENS,
            chosen=[False, False, True, True],
            beam_size=1,
        )
    )
    best = {name: y.numpy()[:, 0] for name, y in found.items()}
    assert_output(best, "output", [x.argmax(1) for x in SEQUENCES[2:]])
