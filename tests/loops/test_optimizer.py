"""Generated loops give the same values, dims and gradients with the optimiser as without."""

import black
import numpy as np
import pytest
from hypothesis import Phase, given, note, settings
from hypothesis import strategies as st

from tests.conformance import harness
from tests.conformance.entry import Entry, Input
from tests.loops.checks import subject_for
from tests.support import load_text

# Each gives [batch, feature] from `A`, which has those dims, and `B`, which may lack some.
LAYERS = [
    "tanh(A + B)",
    "A * sigmoid(B)",
    "A / (1 + square(B))",
    "log(abs(A) + 1) - B / length(x)",
    "where(step_index() % 2 == 0, A, B)",
    "A",
    "softmax(A) + reduce_mean(A, axis=feature)",
    '{class: linear, from: [A, "A * B"], out_dim: feature, activation: tanh}',
    "{class: layer_norm, from: A}",
    "{class: lstm, from: A, out_dim: feature}",
    "{class: gru, from: A, out_dim: feature}",
    "{class: conv, from: A, size: 2, padding: causal, out_dim: feature}",
    "{class: self_attention, from: A, heads: 1, causal: true}",
    "{class: cross_attention, from: A, memory: y, heads: 1}",
    "cumsum(tanh(A))",
    "A + positional_encoding(A)",
    "dot(softmax(dot(A, x, reduce=feature), axis=time), x, reduce=time)",
    "{class: cell, from: A}",
    "{class: cell, from: A, repeat: 2}",
    "{class: subnetwork, network: {output: tanh(A + inner), inner: {class: rec, "
    'axis: feature, network: {output: "rec_unstack(A + 0) * prev:output + 1"}}}}',
    "{class: subnetwork, network: {output: 'reduce_sum(inner, axis=other)', inner: "
    "{class: rec, axis: other, network: {v: A * rec_unstack(y), output: prev:v}}}}",
]
SOURCES = [
    "rec_unstack(x, axis=time, fill=1)",
    "rec_unstack(y, axis=other, fill=0)",
    "tanh(start)",
]
NARROW = ["cos(step_index())", "gain", "reduce_sum(start)", "0.5"]
INITIALS = ["0", "0.5", "start", "gain"]
HEADS = [
    "axis: time",
    "axis: time, direction: -1",
    "axis: other",
    "axis: hidden",
    "end: step_index() >= length(y), max_steps: length(x)",
]
CELL = """
    modules:
      cell:
        inputs: [v]
        network:
          output: {class: linear, from: v + prev:output, out_dim: feature, activation: tanh}
"""


@st.composite
def loops(draw):
    count = draw(st.integers(2, 6))
    lines = [f"s{n}: {text}" for n, text in enumerate(SOURCES)]
    lines += [f"n{n}: {text}" for n, text in enumerate(NARROW)]
    wide = [f"s{n}" for n in range(len(SOURCES))]
    narrow = [f"n{n}" for n in range(len(NARROW))]
    states = [f"prev:h{n}" for n in range(count)] + ["prev:s0"]
    for n in range(count):
        first = draw(st.sampled_from(wide[::-1]) | st.sampled_from(states))
        second = draw(st.sampled_from(wide + narrow + states + ["prev:n0"]))
        text = draw(st.sampled_from(LAYERS)).replace("A", first).replace("B", second)
        initial = draw(st.sampled_from(INITIALS))
        state = f"initial: {initial}, shape: [batch, feature]"
        lines += [f"f{n}: {text}", f"h{n}: {{class: copy, from: f{n}, {state}}}"]
        wide.append(f"h{n}")
    lines.append(f"output: {wide[-1]}")
    head, peek = draw(st.sampled_from(HEADS)), draw(st.sampled_from(wide + narrow))
    return entry_for(head, lines, peek)


def entry_for(head, lines, peek):
    network = [
        "gain: {class: variable, shape: [feature]}",
        "loop:",
        "  class: rec",
        *(f"  {option}" for option in head.split(", ")),
        "  network:",
        *(f"    {line}" for line in lines),
        f"peek: loop.{peek}",
    ]
    return Entry(
        "generated",
        network="\n".join(network),
        preamble=CELL,
        inputs={
            "x": Input(),
            "y": Input("batch, other, feature"),
            "start": Input("batch, feature"),
        },
        lengths={"time": (3, 0, 1), "other": (2, 3, 0)},
        expected=dict.fromkeys(["loop", "peek"]),
    )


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
