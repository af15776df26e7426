"""`netgen schema`."""

import json

import pytest
import yaml
from jsonschema import Draft7Validator

from codegen.views.schema import spec_schema
from tests.helpers.paths import GOLDEN, ROOT

VALIDATOR = Draft7Validator(spec_schema())
SPECS = sorted([*GOLDEN.glob("*.yaml"), *(ROOT / "examples").glob("*.yaml")])
PLACES = {
    "network": "network: {y: LAYER}",
    "loop": "network: {r: {class: rec, axis: t, network: {y: LAYER}}}",
    "branch": "network: {b: {class: if_else, cond: c, then: {y: x}, else: {y: LAYER}}}",
    "module": "modules: {m: {inputs: [x], network: {y: LAYER}}}",
    "losses": "losses: {y: LAYER}",
}


def is_valid(text, validator=VALIDATOR):
    return validator.is_valid(yaml.safe_load(text))


def test_the_command_prints_a_valid_schema(run):
    schema = json.loads(run("schema")[1])
    assert schema == VALIDATOR.schema
    Draft7Validator.check_schema(schema)


@pytest.mark.parametrize("spec", SPECS, ids=lambda path: path.stem)
def test_every_golden_validates(spec):
    errors = VALIDATOR.iter_errors(yaml.safe_load(spec.read_text(encoding="utf-8")))
    assert [error.message for error in errors] == []


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
def test_a_misspelt_option_does_not(place):
    layer = "{class: linear, from: x, out_dim: 4, bias: false}"
    assert is_valid(place.replace("LAYER", layer))
    assert not is_valid(place.replace("LAYER", layer.replace("bias", "bais")))


@pytest.mark.parametrize(
    "layer, expected",
    [
        ("{class: linear, from: [a, b], out_dim: 4 * n, bias: p, activation: f}", True),
        ("{class: conv, from: x, size: [n, 3], out_dim: 4, repeat: n - 1}", True),
        (
            "{class: linear, from: x, out_dim: 4, activation: null, weight_init: 0}",
            True,
        ),
        ("{class: lstm, from: x, out_dim: 4, direction: -1}", True),
        ("{class: if, cond: c, then: {y: 1}, default: {y: 0}}", True),
        ("{class: some_module, from: x, its_param: 1}", True),
        ("{class: lstm, from: x, out_dim: 4, direction: 2}", False),
        ("{class: dropout, from: x, rate: 1.5}", False),
        ("{class: linear, from: x}", False),
        ("{class: rec, axis: time}", False),
        ("{class: silu, from: x, slope: 1}", False),
        ("{from: x}", False),
    ],
)
def test_values(layer, expected):
    assert is_valid(f"network: {{y: {layer}}}") == expected


@pytest.mark.parametrize(
    "text", ["netwrok: {}", "inputs: {x: {shape: [], dtpye: bool}}"]
)
def test_a_misspelt_key(text):
    assert not is_valid(text)


def test_a_specs_modules_have_options_and_shadow_classes(run, tmp_path):
    text = """
        modules: {linear: {inputs: [x], params: {gain: 1}, network: {output: x * gain}}}
        network: {output: {class: linear, from: x, gain: 2}}
    """
    (tmp_path / "spec.yaml").write_text(text)
    schema = json.loads(run("schema", "--modules-of", tmp_path / "spec.yaml")[1])
    assert is_valid(text, Draft7Validator(schema))
    assert not is_valid(text.replace("gain: 2", "gian: 2"), Draft7Validator(schema))
