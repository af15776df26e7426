"""Inference visits each layer a few times, however many ways lead through a loop."""

from collections import Counter
from pathlib import Path

import pytest

import codegen
from benchmarks.diamonds import chain, diamonds
from codegen.building import connect
from codegen.infer.cache import SharedRules
from codegen.infer.fixed_point import infer
from codegen.ir.report import Report
from codegen.resolve.sweep_record import Readings
from codegen.spec import parse_spec
from tests.helpers.models import load_text

STATES = ["prev:join{n}", "prev:join{m}", "prev:right{m}", "prev:output"]


def most_visits(text):
    spec = parse_spec(text.encode(), "spec.yaml", Path(), None)
    report = Report(spec.problems)
    graph = connect(spec, report, Readings())
    return max(Counter(infer(graph, report, SharedRules(graph))).values())


def spoilt(text, number):
    old = f"from: join{number - 1}, out_dim: model"
    assert old in text
    return text.replace(old, old.replace("model", "other"))


def test_outside_loops_each_layer_is_visited_once():
    assert most_visits(chain()) == 1


@pytest.mark.parametrize("state", STATES)
def test_visits_do_not_grow_with_the_loop(state):
    assert most_visits(diamonds(40, state)) == most_visits(diamonds(160, state)) <= 5


@pytest.mark.parametrize("state", STATES)
def test_a_bad_dim_costs_no_more_visits(state):
    assert most_visits(spoilt(diamonds(160, state), 80)) <= 6


@pytest.mark.parametrize("number", [1, 20, 40])
@pytest.mark.parametrize("state", STATES)
def test_one_bad_dim_gives_one_error_at_its_diamond(state, number):
    with pytest.raises(codegen.SpecError) as caught:
        load_text(spoilt(diamonds(40, state), number))
    assert len(caught.value.diagnostics) == 1
    assert f"join{number}: left{number} + right{number}" in str(caught.value)
    assert "other=5" in str(caught.value) and "model=4" in str(caught.value)


def test_a_delay_line_is_settled_from_its_far_end():
    """Each state learns its dims only from the next one."""
    lines = [f"d{n}: tanh(prev:d{n + 1}) + 1" for n in range(100)]
    lines += ["d100: join0", "output: d0"]
    text = diamonds(0).replace("output: join0", "\n      ".join(lines))
    assert most_visits(text) <= 5


def test_a_state_that_grows_at_each_step_is_refused():
    text = diamonds(0).replace("output: join0", "output: concat(join0, prev:output)")
    assert most_visits(text) <= 5
    with pytest.raises(codegen.SpecError, match="prev:output"):
        load_text(text)
