"""What a server does with a state, and what `summary` says of it."""

import numpy as np
import pytest

from codegen.views.streaming import StreamFacts
from tests.helpers.models import each_target, load_text
from tests.helpers.paths import GOLDEN
from tests.planning.streaming import test_layers, test_search
from tests.planning.streaming.feeding import (
    HEAD,
    as_arrays,
    as_inputs,
    assert_streams,
    random_rows,
    streaming_model,
)

GROWING = HEAD + """
network:
  conv: {class: conv, from: x, out_dim: f, size: 3, stride: 2, padding: same}
  att: {class: self_attention, from: conv, heads: 2, mask: key <= query + 1, position: relative}
  output:
    class: rec
    axis: dim_of(att, axis=dynamic)
    network:
      output: {class: self_attention, from: rec_unstack(att), heads: 1, causal: true}
outputs: {output: output, peak: "argmax(conv, axis=time)"}
"""
SERVED = {
    "growing": (GROWING, {}, {}),
    "ctc": (test_search.spec_for("attention", False), {}, {"beam_size": 3}),
    "transducer": (
        test_search.spec_for("attention", False),
        {"topology": "transducer", "most": 2},
        {"beam_size": 3},
    ),
}


def join_rows(*states):
    states, joined = list(map(as_arrays, states)), {}
    for name in states[0]:
        parts = [state[name] for state in states]
        shape = np.max([part.shape for part in parts], 0)
        ends = ([(0, 0), *((0, n) for n in (shape - x.shape)[1:])] for x in parts)
        joined[name] = np.concatenate(list(map(np.pad, parts, ends)))
    return joined


def assert_same_rows(found, expected, row):
    for name, x in as_arrays(expected).items():
        own = np.asarray(found[name])[row]
        own = own[tuple(map(slice, x.shape[1:]))]
        np.testing.assert_allclose(own, x[0][tuple(map(slice, own.shape))], 1e-4, 1e-4)


@each_target
@pytest.mark.parametrize("case", SERVED)
def test_rows_of_different_ages_join_and_part(target, case):
    spec, params, settings = SERVED[case]
    model, states = streaming_model(target, spec, params), []
    for row in random_rows([9, 2]):
        first = model.initial_state(1, **settings)
        states.append(model.step(first, **as_inputs([row]))[1])
    states.append(model.initial_state(1, **settings))
    chunks = random_rows([3, 5, 4], seed=1)
    together, state = model.step(join_rows(*states), **as_inputs(chunks))
    for row, chunk in enumerate(chunks):
        alone, own = model.step(states[row], **as_inputs([chunk]))
        assert_same_rows(together, alone, row)
        taken = {name: x[row : row + 1] for name, x in as_arrays(state).items()}
        assert_same_rows(model.finish(taken), model.finish(own), 0)


@pytest.mark.parametrize(
    "case", ["growing", "ctc", pytest.param("transducer", marks=pytest.mark.slow)]
)
def test_one_trace_serves_all_steps_and_can_be_saved(case, tmp_path):
    import tensorflow as tf

    spec, params, settings = SERVED[case]
    model = streaming_model("tensorflow", spec, params)
    state = expected = model.initial_state(2, **settings)
    specs = {
        name: tf.TensorSpec([None, *(n or None for n in x.shape[1:])], x.dtype)
        for name, x in state.items()
    }
    chunk = {
        "x": tf.TensorSpec([None, None, 4]),
        "x_lens": tf.TensorSpec([None], tf.int32),
    }
    served = tf.Module()
    served.model = model
    served.step = tf.function(
        lambda s, c: model.step(s, **c), input_signature=[specs, chunk]
    )
    served.finish = tf.function(lambda s: model.finish(s), input_signature=[specs])
    tf.saved_model.save(served, tmp_path)
    served = tf.saved_model.load(tmp_path)
    for seed, lens in enumerate([[3, 0], [0, 0], [6, 9]]):
        inputs = as_inputs(random_rows(lens, seed))
        _, state = served.step(state, inputs)
        _, expected = model.step(expected, **inputs)
    found = served.finish(state)
    for name, x in model.finish(expected).items():
        np.testing.assert_allclose(found[name], x, 1e-4, 1e-4)


@each_target
def test_a_wrong_state_is_named(target):
    model = streaming_model(target, HEAD + "network: {output: cumsum(x)}")
    state, inputs = model.initial_state(2), as_inputs(random_rows([1, 2]))
    for wrong, words in [
        (model.initial_state(3), "has 2 rows, but the state has 3"),
        (None, "must be from `initial_state` or `step`"),
        ({key: x[0] for key, x in state.items()}, "lacks its batch axis"),
        ({"frames": state["frames"]}, "the state lacks output"),
        (model.step(state, **inputs), "must be from `initial_state` or `step`"),
    ]:
        with pytest.raises(ValueError, match=words):
            model.step(wrong, **inputs)


@pytest.mark.parametrize(
    "layer", [*test_layers.PROMPT, *test_layers.BOUNDED, *test_layers.GROWING]
)
def test_the_summary_knows_the_state(layer):
    spec = f"{HEAD}network:\n  output: {layer}"
    facts = StreamFacts(load_text(spec)._graph, "time")
    state = as_arrays(streaming_model("torch", spec).initial_state(1))
    assert {name for name, x in state.items() if not x.size} == facts.growing.keys()
    assert all(state[name].shape[axis] == 0 for name, axis in facts.growing.items())
    if all(x.dtype == "float32" or x.ndim == 1 for x in state.values()):
        assert facts.values == sum(
            x.size for x in state.values() if x.dtype == "float32"
        )


def test_the_summary_knows_what_grows_in_a_search():
    spec = test_search.spec_for("attention", False)
    facts = StreamFacts(load_text(spec)._graph, "time")
    state = as_arrays(streaming_model("torch", spec).initial_state(1, beam_size=2))
    assert {name for name, x in state.items() if not x.size} == facts.growing.keys()
    assert all(state[name].shape[axis] == 0 for name, axis in facts.growing.items())


@each_target
def test_the_golden_conformer(target):
    spec = GOLDEN / "streaming" / "conformer.yaml"
    params = {
        "num_layers": 2,
        "model": 8,
        "channels": 2,
        "mel": 4,
        "vocab": 3,
        "history": 1,
    }
    model = streaming_model(target, spec, params)
    assert_streams(model, random_rows([150, 33]), others={}, name="data", most=40)


def test_the_next_label_may_be_any_distance_ahead():
    layer = "window(ctc_greedy_decode(x), size=2, padding=[0, 1])"
    facts = StreamFacts(load_text(f"{HEAD}network:\n  output: {layer}")._graph, "time")
    assert facts.as_json()["look_ahead"] is None
