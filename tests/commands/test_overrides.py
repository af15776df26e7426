"""What a sweep with `--set` relies on: it takes effect, or says so, and leaves a trace."""

import ast
import shlex

import pytest

from tests.helpers.command_line import netgen, write_spec
from tests.helpers.models import load_text

SPEC = """
params: {tap: 1, idle: 1, feeds_idle: 1, also_idle: feeds_idle, dead: 0.1, max: 1,
         drop: 0.1, hidden: 0.1, ignored: 1, act: relu, depth: 3, weight: 1, encoding: a}
dims: {time: dynamic, mel: 2, model: 2 * base, base: 2, spare: 3}
inputs:
  x: {shape: [batch, time, mel]}
modules:
  block:
    inputs: [x]
    params: {drop: drop, hidden: hidden, extra: 0}
    network:
      h: {class: linear, from: "dropout(x, rate=drop)", out_dim: model}
      output: dropout(h, rate=hidden)
network:
  encoder: {class: block, from: x, repeat: depth, hidden: 0.2, extra: ignored}
  unused: dropout(x, rate=dead)
  output: act(encoder.tap.h) + encoder
losses:
  size: {class: loss, from: output, scale: weight}
"""


def idle_names(params):
    messages = [warning.message for warning in load_text(SPEC, params).warnings]
    return [message.split("`")[1] for message in messages if "setting" in message]


@pytest.mark.parametrize(
    "name, value",
    [
        *((name, 2) for name in ("idle", "feeds_idle", "spare", "ignored")),
        *((name, 4) for name in ("mel", "base", "depth", "weight")),
        *((name, 0.3) for name in ("dead", "drop", "hidden")),
        ("tap", 0),
        ("act", "tanh"),
    ],
)
def test_an_override_moves_the_hash_or_earns_a_warning(name, value):
    is_idle = load_text(SPEC, {name: value}).hash == load_text(SPEC).hash
    assert idle_names({name: value}) == [name] * is_idle


def test_only_overrides_are_warned_of():
    assert idle_names({}) == idle_names({"tap": 1}) == []


@pytest.mark.parametrize("tap", [0, 2, "depth - 1"])
def test_a_param_as_an_index_is_that_number(tap):
    index = 2 if isinstance(tap, str) else tap
    written_out = load_text(SPEC.replace("encoder.tap", f"encoder.{index}"))
    assert load_text(SPEC, {"tap": tap}).hash == written_out.hash


def test_an_index_is_the_param_of_the_module_that_reads():
    spec = """
    params: {tap: 0}
    inputs: {x: {shape: [batch, 2]}}
    modules:
      stack:
        inputs: [x]
        params: {tap: 0}
        network:
          layers: {class: linear, from: x, out_dim: 2, repeat: 3}
          output: {class: linear, from: layers.tap, out_dim: 2, weights_of: layers.tap}
    network: {output: {class: stack, from: x, tap: 2}}
    """
    written_out = spec.replace("layers.tap", "layers.2")
    assert load_text(spec).hash == load_text(written_out).hash


def test_the_header_names_the_overrides_as_text():
    params = {"tap": 0, "encoding": "rotary", "idle": "|\n a\n raise SystemExit"}
    source = load_text(SPEC, params).render()
    assert source.splitlines()[2:5] == [
        "#   --set encoding=rotary",
        r"#   --set 'idle=|\n a\n raise SystemExit'",
        "#   --set tap=0",
    ]
    plain = load_text(SPEC.replace("tap: 1", "tap: 0")).render()
    assert "--set" not in plain
    # As bytes, since only then does Python look for an encoding in the first lines.
    assert ast.dump(ast.parse(source.encode())) == ast.dump(ast.parse(plain))


def test_the_update_command_of_check_repeats_the_overrides(tmp_path):
    spec = write_spec(tmp_path, SPEC)
    flags = ["--set", "tap=depth - 1"]
    advice = netgen("check", spec, *flags).stderr.decode().splitlines()[-1]
    assert netgen(*shlex.split(advice.partition("run: netgen ")[2])).returncode == 0
    assert netgen("check", spec, *flags).returncode == 0
    assert b"-#   --set 'tap=depth - 1'" in netgen("check", spec).stdout
