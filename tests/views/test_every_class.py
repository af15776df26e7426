"""The views on every layer class and option, and on control flow that is nested."""

import pytest
import yaml
from jsonschema import Draft7Validator

from codegen.views.diff import ModelDiff
from codegen.views.dot import to_dot
from codegen.views.picture import Picture
from codegen.views.schema import spec_schema
from codegen.views.summary import Summary
from tests.conformance.entry import all_entries, all_loss_entries
from tests.helpers.models import load_text

VALIDATOR = Draft7Validator(spec_schema())
ENTRIES = [*all_entries(), *all_loss_entries()]
NESTED = """
    dims: {time: dynamic, width: 3}
    inputs: {x: {shape: [batch, time, width]}, flag: {shape: [batch], dtype: bool}}
    modules:
      block:
        inputs: [h, gate, spare]
        network:
          output:
            class: if_else
            cond: not gate
            then:
              output:
                class: rec
                axis: time
                network:
                  inner:
                    class: if
                    cond: gate
                    then: {output: {class: gru, from: rec_unstack(h), out_dim: width}}
                    default: prev:inner * 11
                  counted:
                    class: rec
                    end: step_index() > 12
                    max_steps: 13
                    network: {output: {class: eval, expr: prev:output + inner, initial: 14}}
                  output: last(counted) + 15
            else: {output: 16}
    network:
      deep: {class: block, from: [x * 17, flag, x], repeat: 2}
      wide: {class: linear, from: [deep, deep.0], out_dim: 18, repeat: 2, activation: relu}
      passed: {class: subnetwork, from: wide * 19, network: {output: x}}
    outputs: {y: passed.data, constant: 20}
"""


def assert_viewed(network):
    summary = Summary(network._graph).as_json()
    assert sum(r["weights"] for r in summary["network"]) == summary["weights"]["total"]
    assert to_dot(Picture(network._graph)).count(" -> ") >= 1


def assert_blames_a_layer(old, new):
    report = ModelDiff(old, new).as_text()
    assert report[0] in "+-~" and "canonical" not in report, report
    return report


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_a_conformance_entry(entry):
    network = load_text(entry.spec)
    assert_viewed(network)
    VALIDATOR.validate(yaml.safe_load(entry.spec))
    for old, new in entry.edits.values():
        assert_blames_a_layer(network, load_text(entry.spec.replace(old, new, 1)))


@pytest.mark.parametrize("number", range(11, 21))
def test_an_edit_anywhere_in_nested_control_flow(number):
    old, new = load_text(NESTED), load_text(NESTED.replace(str(number), "99"))
    assert_viewed(new)
    title, detail = assert_blames_a_layer(old, new).partition("\n\n")[0].split("\n")
    assert title[0] == "~" and str(number) in detail and "99" in detail
