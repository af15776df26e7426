"""The options of `choice`, and the kinds of state that have to follow a beam."""

import functools
import math

import numpy as np
import pytest
import tensorflow as tf

import codegen
from tests.helpers.models import (
    build,
    each_target,
    load_text,
    random_model,
)
from tests.lowering.search.oracle import (
    assert_same,
    beam_search,
    hypotheses,
    row_of,
    teacher_forced,
)

SPEC = """
dims: {{label_time: dynamic, prompt_time: dynamic, feature: 4, vocab: 3, slots: 2}}
inputs:
  start: {{shape: [batch, feature]}}
  limit: {{shape: [batch], dtype: int32}}
  prompt: {{shape: [batch, prompt_time], sparse: vocab}}
  labels: {{shape: [batch, label_time], sparse: vocab}}
modules:
  cell:
    inputs: [x]
    network:
      lstm: {{class: lstm, from: x, out_dim: feature}}
      output: x + lstm + 0.5 * prev:output
network:
  decoder:
    class: rec
    axis: label_time
    network:
      embed: {{class: embedding, from: prev:output, out_dim: feature}}
      {body}
      logits: {{class: linear, from: h + start, out_dim: vocab}}
      output: {{class: choice, from: log_softmax(logits), target: labels, {options}}}
outputs:
  logits: decoder.logits
"""
PLAIN = "h: {class: lstm, from: embed, out_dim: feature}"
LIMITED = "end_label: 0, max_steps: limit"
BATCH = {
    "start": np.random.default_rng(0).normal(size=[3, 4]).astype("float32"),
    "limit": np.array([4, 0, 3]),
    "prompt": np.array([[0, 2], [1, 9], [9, 9]]),
    "prompt_lens": np.array([2, 1, 0]),
}
BODIES = {
    "a state that reads the new label": """
      chosen: {class: embedding, from: output, out_dim: feature}
      after: {class: gru, from: chosen + embed, out_dim: feature}
      h: {class: linear, from: [embed, prev:after], out_dim: feature}""",
    "a repeated module with states": "h: {class: cell, from: embed, repeat: 2}",
    "an initial value by row": 'h: {class: eval, expr: "tanh(prev:h + embed)", initial: start}',
    "the step's index, a count and a causal convolution": """
      conv: {class: conv, from: embed, size: 2, padding: causal, out_dim: feature}
      h: conv + cumsum(embed) * step_index() + positional_encoding(embed)""",
    "a branch that only some hypotheses take": """
      h:
        class: if
        cond: prev:output == 1
        default: prev:h
        then:
          lstm: {class: lstm, from: embed + start, out_dim: feature}
          output: {class: self_attention, from: lstm, heads: 2, causal: true}""",
    "branches after the choice": """
      h: embed + prev:route
      route:
        class: if_else
        cond: output == 2
        then: {output: {class: cell, from: h}}
        else: {output: -embed}""",
    "a branch for the whole batch": """
      h:
        class: cond
        cond: step_index() % 2 == 0
        then: {output: {class: lstm, from: embed, out_dim: feature}}
        else: {output: start}""",
    "an inner loop": """
      inner:
        class: rec
        axis: slots
        network:
          output: {class: linear, from: tanh(prev:output + embed), out_dim: feature}
      h: reduce_sum(inner, axis=slots)""",
}


def check(
    target, body=PLAIN, options=LIMITED, end_labels=(0,), power=0.0, **render_options
):
    spec = SPEC.format(body=body.strip(), options=options)
    model = random_model(target, spec, **render_options)
    found = model.search(**BATCH, beam_size=3)
    for row, limit in enumerate(BATCH["limit"]):
        alone = row_of(BATCH, row)
        prefix = tuple(alone["prompt"][0]) if "prefix" in options else ()
        score = functools.partial(teacher_forced, model, alone, prefix=prefix)
        assert_same(
            hypotheses(found, row), beam_search(score, 3, 3, limit, end_labels, power)
        )
    return model, found


@pytest.mark.slow
@pytest.mark.parametrize("name", BODIES)
def test_a_graph_finds_the_same(name):
    model, expected = check("tensorflow", body=BODIES[name])
    found = tf.function(model.search, autograph=False)(**BATCH, beam_size=3)
    for key, x in expected.items():
        np.testing.assert_allclose(found[key], x, atol=1e-5)


@pytest.mark.parametrize("name", BODIES)
@each_target
def test_every_state_follows_its_hypothesis(name, target):
    check(target, body=BODIES[name])


@pytest.mark.slow
@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize("form", [{"optimize": False}, {"xla": True}])
@each_target
def test_the_other_forms_find_the_same(name, form, target):
    check(target, body=BODIES[name], **form)


@each_target
def test_any_of_several_labels_ends_a_hypothesis(target):
    check(target, options="end_label: [0, 2], max_steps: limit", end_labels=(0, 2))


@each_target
def test_length_normalization_ranks_by_the_divided_score(target):
    check(target, options=f"{LIMITED}, length_normalization: 0.7", power=0.7)


@each_target
def test_a_prefix_is_taken_but_not_scored_returned_counted_or_ended(target):
    check(target, options=f"{LIMITED}, prefix: prompt")


TABLE = """
dims: {time: dynamic, vocab: 3}
inputs:
  scores: {shape: [batch, time, vocab]}
  labels: {shape: [batch, time], sparse: vocab}
network:
  decoder:
    class: rec
    axis: time
    network:
      output: {class: choice, from: rec_unstack(scores), target: labels}
outputs: [decoder]
"""


@each_target
def test_without_an_end_label_there_is_one_choice_for_each_frame(target):
    scores = np.array([[[-1, -2, -4], [-8, -0.5, -3]], [[-3, -1, -2], [np.nan] * 3]])
    found = random_model(target, TABLE).search(
        scores=scores, scores_lens=[2, 1], beam_size=4
    )
    assert hypotheses(found, 0) == [
        ((0, 1), -1.5),
        ((1, 1), -2.5),
        ((0, 2), -4),
        ((2, 1), -4.5),
    ]
    assert hypotheses(found, 1) == [((1,), -1), ((2,), -2), ((0,), -3)]


@each_target
def test_ties_go_to_the_lower_index_and_impossible_labels_fill_no_slot(target):
    scores = np.array([[[-1, -math.inf, -1]] * 2])
    found = random_model(target, TABLE).search(
        scores=scores, scores_lens=[2], beam_size=5
    )
    assert [labels for labels, _ in hypotheses(found, 0)] == [
        (0, 0),
        (0, 2),
        (2, 0),
        (2, 2),
    ]


UNTIL = """
dims: {vocab: 3}
inputs:
  scores: {shape: [batch, vocab]}
network:
  output:
    class: rec
    end: total >= 2
    max_steps: 3
    network:
      total: prev:total + cast(output, dtype=int32)
      output: {class: choice, from: scores}
"""


@each_target
def test_a_loop_with_an_end_and_no_target_runs_in_search_alone(target):
    model = random_model(target, UNTIL)
    found = model.search(scores=[[-4.0, -1.0, -2.5]], beam_size=3)
    assert hypotheses(found, 0, "output") == [
        ((1, 1), -2),
        ((2,), -2.5),
        ((1, 2), -3.5),
    ]
    assert model(scores=[[0.0, 0.0, 0.0]]) == {}


def test_an_output_that_needs_such_a_loop_is_refused():
    with pytest.raises(
        codegen.SpecError, match="has no `target` and so runs only in search"
    ):
        load_text(UNTIL + "outputs: [output.total]\n")


@each_target
def test_a_beam_size_is_any_positive_whole_number(target):
    model, scores = random_model(target, UNTIL), [[0.0, 0.0, 0.0]]
    found = model.search(scores=scores, beam_size=np.int64(2))
    assert found["output_scores"].shape == (1, 2)
    for size in (0, -1, 1.5):
        with pytest.raises(ValueError, match="beam_size must be at least 1"):
            model.search(scores=scores, beam_size=size)


def test_the_scores_may_come_straight_from_the_previous_label():
    model = build("""
        dims: {label_time: dynamic, vocab: 2}
        inputs:
          labels: {shape: [batch, label_time], sparse: vocab}
        network:
          output:
            class: rec
            axis: label_time
            network:
              table: {class: embedding, from: prev:output, out_dim: vocab}
              output: {class: choice, from: table, target: labels}
    """).Model()
    model.parameters()["output.table.weight"].assign([[-3.0, -1.0], [-1.0, -3.0]])
    found = model.search(labels=[[0, 0, 0]], labels_lens=[3], beam_size=1)
    assert found["output"].numpy().tolist() == [[[1, 0, 1]]]
