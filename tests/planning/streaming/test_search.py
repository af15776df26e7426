"""A streamed search over frames ends with the hypotheses of `model.search`."""

import numpy as np
import pytest

from tests.helpers.models import each_target
from tests.lowering.search.oracle import assert_same, hypotheses
from tests.lowering.search.test_frames import HISTORIES, TOPOLOGIES, spec_of
from tests.planning.streaming.feeding import (
    as_arrays,
    as_inputs,
    joined,
    random_rows,
    stream,
    streaming_model,
)

ROWS = random_rows([13, 0, 5])
PROMPTS = {
    "prompt": np.int32([[0, 1], [1, 9], [9, 9]]),
    "prompt_lens": np.int32([2, 1, 0]),
}
STREAMED = [name for name in HISTORIES if name not in ("history", "attends")]


def spec_for(history, prefix):
    """The search reads an encoder that looks ahead."""
    encoder = (
        "  encoder: {class: conv, from: x, out_dim: model, size: 3, padding: same}"
    )
    spec = spec_of(history, prefix).replace("tanh(x + ", "tanh(encoder + ")
    spec = spec.replace("  decoder:", f"{encoder}\n  decoder:")
    return spec[: spec.index("\noutputs:")] + "\noutputs: [encoder, decoder.history]"


def check(target, topology, history, prefix=False, **params):
    params |= {"topology": topology, **TOPOLOGIES[topology]}
    model = streaming_model(target, spec_for(history, prefix), params)
    whole = as_arrays(model.search(**as_inputs(ROWS), **PROMPTS, beam_size=3))
    results, states = stream(model, ROWS, PROMPTS, most=4, beam_size=3)
    assert (
        results[0].keys() == results[-1].keys() == {*whole, "encoder", "encoder_lens"}
    )
    for name, expected in whole.items():
        np.testing.assert_allclose(results[-1][name], expected, 1e-4, 1e-4)
    assert len(joined(results, "encoder", 0)) == 13
    return model, results, states


@each_target
@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_each_topology(target, topology):
    check(target, topology, "lstm", prefix=True, end=0, power=0.5)


@pytest.mark.parametrize(
    "target", ["torch", pytest.param("tensorflow", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("topology", ["ctc", "transducer"])
@pytest.mark.parametrize("history", STREAMED)
def test_each_kind_of_state(target, topology, history):
    check(target, topology, history, prefix=True, merge="max", blank=0)


def test_a_step_gives_the_hypotheses_of_the_frames_so_far():
    model = streaming_model("torch", spec_of("lstm", False), only="search")
    state, (row,) = model.initial_state(1, beam_size=4), ROWS[:1]
    for end in range(2, 14, 2):
        found, state = model.step(state, **as_inputs([row[end - 2 : end]]))
        whole = model.search(**as_inputs([row[:end]]), beam_size=4)
        assert_same(hypotheses(found, 0), hypotheses(whole, 0))
