"""Generated loops give the same values, dims and gradients with the optimiser as without."""

import black
import numpy as np
import pytest
from hypothesis import Phase, given, note, settings

from tests.conformance import harness
from tests.helpers.models import load_text
from tests.lowering.loops.checks import subject_for
from tests.lowering.loops.random_loops import HEADS, LAYERS, entry_for, loops


def check_same_results(entry):
    fast, plain = (subject_for(entry, optimize) for optimize in (True, False))
    arguments = fast.batches.arguments(fast.batches.rows, spare=1)
    results = (subject.run("eager", arguments) for subject in (fast, plain))
    for found, expected in zip(*results, strict=True):
        assert found.keys() == expected.keys()
        for name in expected:
            scale = max(1, np.abs(expected[name]).max(initial=0))
            harness.assert_close(
                found[name] / scale, expected[name] / scale, name, 1e-3
            )


def check_formatting(entry):
    network = load_text(entry.spec)
    for optimize in (True, False):
        source = network.render(optimize=optimize)
        assert black.format_str(source, mode=black.Mode()) == source


def noted(entry):
    note(entry.spec)
    return entry


def each_loop(count):
    quick = settings(max_examples=count, phases=[Phase.generate])
    return lambda test: quick(given(loops().map(noted))(test))


@each_loop(20)
def test_the_optimiser_changes_no_result(entry):
    check_same_results(entry)


@pytest.mark.parametrize("read", ["prev:h0", "prev:h1"])
def test_work_behind_a_loop_with_an_end_that_holds_another_loop(read):
    inner = LAYERS[-1].replace("A", "prev:h1")
    lines = [
        f"f0: {inner}",
        "h0: {class: copy, from: f0, initial: start}",
        f"h1: {{class: linear, from: {read}, out_dim: feature}}",
        "output: tanh(prev:h0)",
        "half: 0.5",
    ]
    check_same_results(entry_for(HEADS[-1], lines, "half"))


@each_loop(3)
def test_black_leaves_the_code_unchanged(entry):
    check_formatting(entry)


@pytest.mark.slow
@each_loop(200)
def test_many_more_loops(entry):
    check_same_results(entry)
    check_formatting(entry)
