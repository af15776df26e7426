"""What changes the hash of a model with loops, and what does not."""

import pytest

from tests.helpers.models import load_text

SPEC = """
dims: {time: dynamic, other: dynamic, feature: 3}
inputs:
  x: {shape: [batch, time, feature]}
  y: {shape: [batch, other, feature]}
network:
  start: last(y)
  loop:
    class: rec
    axis: time
    network:
      x_t: rec_unstack(x)
      y_t: rec_unstack(y, axis=other, fill=0)
      fast: {class: eval, expr: prev:fast + x_t}
      slow: {class: eval, expr: prev:slow * y_t, initial: 1}
      output: {class: linear, from: fast - prev:slow, out_dim: feature}
  until:
    class: rec
    end: reduce_sum(output) > 5
    max_steps: 9
    network:
      output: prev:output + start
outputs: {a: loop, b: until}
"""
PLAIN_SUM = "expr: prev:fast + x_t"

COSMETIC = {
    "state's name": ("fast", "zz"),
    "name of a loop without weights": ("until", "repeated"),
    "loop's dim's name": ("time", "frames"),
    "default direction": ("axis: time", "axis: time\n    direction: 1"),
    "default initial": (PLAIN_SUM, f"{PLAIN_SUM}, initial: 0"),
    "default initial as a float": (PLAIN_SUM, f"{PLAIN_SUM}, initial: 0.0"),
    "1.0 for 1": ("initial: 1", "initial: 1.0"),
    "shape that was inferred": (PLAIN_SUM, f"{PLAIN_SUM}, shape: [batch, feature]"),
    "initial that no prev reads": ("out_dim: feature", "out_dim: feature, initial: 2"),
    "default axis": ("rec_unstack(x)", "rec_unstack(x, axis=time)"),
    "call as a mapping": ("rec_unstack(x)", "{class: rec_unstack, from: x}"),
    "short form": (f"{{class: eval, {PLAIN_SUM}}}", "prev:fast + x_t"),
    "dim_of": ("axis: time", "axis: dim_of(x, axis=time)"),
    "unused layer": ("      x_t:", "      idle: prev:idle + x_t\n      x_t:"),
    "end as a layer": (
        "reduce_sum(output) > 5\n    max_steps: 9\n    network:",
        "done\n    max_steps: 9\n    network:\n      done: reduce_sum(output) > 5",
    ),
}
REAL = {
    "direction": ("axis: time", "axis: time\n    direction: -1"),
    "initial": ("initial: 1", "initial: 2"),
    "initial by row": ("initial: 1", "initial: start"),
    "this step for the last": ("- prev:slow", "- slow"),
    "the last step for this": ("from: fast", "from: prev:fast"),
    "which state is read": ("prev:fast + x_t", "prev:slow + x_t"),
    "fill": ("fill=0", "fill=1"),
    "no fill": (", fill=0", ""),
    "end": ("> 5", ">= 5"),
    "max_steps": ("max_steps: 9", "max_steps: 10"),
    "which layer is stacked": ("a: loop", "a: loop.fast"),
    "name of a loop with weights": ("loop", "decoder"),
}


def edited_hash(old, new):
    assert old in SPEC
    return load_text(SPEC.replace(old, new)).hash


@pytest.mark.parametrize("name", COSMETIC)
def test_leaves_the_hash_unchanged(name):
    assert edited_hash(*COSMETIC[name]) == load_text(SPEC).hash


def test_each_real_edit_gives_another_hash():
    names = {load_text(SPEC).hash: "the original"}
    for name, edit in REAL.items():
        assert names.setdefault(edited_hash(*edit), name) == name


def test_the_optimiser_leaves_the_hash_and_the_network_as_they_are():
    network = load_text(SPEC)
    plain = network.render(optimize=False)
    assert network.hash in network.render() and network.hash in plain
    assert network.render(optimize=False) == plain
