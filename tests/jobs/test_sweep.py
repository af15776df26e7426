"""A sweep reuses one graph for many params, and must give what a fresh build gives."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codegen import SpecError
from codegen.building import build_graph
from codegen.dims.pending import Pending
from codegen.ir.dim_listing import list_dims
from codegen.ir.hashing import canonical_form
from codegen.jobs.sweep import Sweep
from codegen.spec import parse_spec
from tests.helpers.paths import GOLDEN

# A param stands in each kind of place: options, numbers, sizes, classes, indices, flags.
EVERYWHERE = b"""
params: {depth: 2, tap: 0, act: relu, kind: linear, drop: 0.1, gain: 2, tied: false,
         learns: true, stride: 1, axis: time, start: 0, init: zeros, old: top, other: 0.1}
dims: {time: dynamic, steps: dynamic, mel: 4, model: 2 * base, base: 2}
inputs:
  x: {shape: [batch, axis, mel]}
  y: {shape: [batch, steps], sparse: base}
modules:
  block:
    inputs: [x]
    params: {rate: drop}
    dims: {wide: 2 * dim_of(x)}
    network:
      up: {class: linear, from: x, out_dim: wide, activation: act, bias_init: init}
      output: {class: linear, from: "dropout(up, rate=rate)", out_dim: dim_of(x)}
  noise:
    inputs: [x]
    params: {rate: 0}
    network:
      output: dropout(x, rate=rate) * rate
network:
  first: {class: kind, from: x, out_dim: model, trainable: learns, checkpoint_name: old}
  short: {class: conv, from: first, size: 3, stride: stride, padding: same, out_dim: model}
  blocks: {class: block, from: short, repeat: depth, shared: tied}
  one: {class: noise, from: blocks, rate: drop}
  two: {class: noise, from: one, rate: other}
  embed: {class: embedding, from: y, out_dim: model}
  back: {class: linear, from: embed, out_dim: base, weights_of: embed}
  loop:
    class: rec
    axis: steps
    network:
      frame: {class: rec_unstack, from: embed}
      output: {class: eval, expr: "act(frame + gain * prev:output)", initial: start}
outputs:
  deep: two * gain + blocks.tap
  like: constant(1, shape=[batch, time, dim_of(blocks.tap.up)])
  loop: loop
  back: back
losses:
  decay: {class: weight_decay, scale: drop}
"""
CHOICES = {
    "depth": [1, 2, 3, 2.0, True, 0],
    "tap": [0, 1],
    "act": ["relu", "tanh"],
    "kind": ["linear", "lstm"],
    "drop": [0, 0.1, 0.2, 2, "other"],
    "other": [0.1, 0.3],
    "gain": [2, 2.0, 1, True, Pending("delayed(a)"), Pending("delayed(b)")],
    "tied": [False, True],
    "learns": [True, False, 1],
    "stride": [1, 2, [2]],
    "axis": ["time", "steps"],
    "start": [0, 1.5],
    "init": ["zeros", "normal(stddev=0.1)", "normal(stddev=0.2)"],
    "old": ["top", "embed", "bottom"],
    "base": [2, 3, "mel"],
    "model": [4, "2 * base", "base + base", "mel"],
}


def outcome(build, data, params):
    try:
        graph = build(parse_spec(data, "spec.yaml", GOLDEN, params))
    except SpecError as error:
        return str(error)
    return canonical_form(graph).text, [dim.describe() for dim in list_dims(graph)]


def check_walk(data, changes):
    sweep, params = Sweep(), {}
    for name, value in changes:
        expected = outcome(build_graph, data, params | {name: value})
        assert outcome(sweep.build_graph, data, params | {name: value}) == expected
        if not isinstance(expected, str):
            params[name] = value


CHANGES = [(name, value) for name, values in CHOICES.items() for value in values]


def test_the_spec_is_sound():
    assert not isinstance(outcome(build_graph, EVERYWHERE, {}), str)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(CHANGES), min_size=12, max_size=12))
def test_any_walk_through_the_params_gives_the_fresh_results(changes):
    check_walk(EVERYWHERE, changes)


@pytest.mark.parametrize("name", CHOICES)
def test_each_param_goes_there_and_back(name):
    values = [*CHOICES[name], CHOICES[name][0]]
    check_walk(EVERYWHERE, [(name, value) for value in values])


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("*.yaml")), ids=lambda p: p.stem)
def test_the_goldens_with_each_number_doubled(path):
    data = path.read_bytes()
    spec = parse_spec(data, "spec.yaml", GOLDEN)
    texts = {
        name: entry.text or "" for name, entry in (spec.params | spec.dims).items()
    }
    numbers = [name for name, text in texts.items() if text[:1].isdecimal()]
    check_walk(data, [(name, f"2 * {texts[name]}") for name in numbers])


def test_only_a_param_that_shapes_the_graph_makes_a_new_one():
    sweep = Sweep()

    def graph(**params):
        return sweep.build_graph(parse_spec(EVERYWHERE, "spec.yaml", Path(), params))

    first = graph()
    assert graph(drop=0.2, base=3, gain=5, tied=True, stride=2) is first
    assert graph(depth=3) is not first
    assert graph(drop=0.3) is first
