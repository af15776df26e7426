"""The sections of a spec."""

from __future__ import annotations

import pytest

from codegen.diagnostics import SpecError
from tests.spec.spec_helpers import NETWORK, parse, place, problem, refusal, show

_WHOLE = """\
netgen: 1
description: >
  A net: small.
params: {rate: 0.1}
dims: {time: dynamic, ff: 4 * model}
inputs:
  data: {shape: [batch, time, ff], description: Frames}
  labels: {shape: [batch], sparse: ff}
  wide: {shape: [], sparse: ff, dtype: int64}
modules:
  block:
    description: A block.
    inputs: [y, x]
    params: {scale: 2}
    dims: {inner: 3}
    network: {output: scale * x}
network:
  route:
    class: if_else
    description: Two ways.
    cond: chosen
    then: {output: data}
    else: {output: -data}
outputs: [route, route.then.output]
losses:
  ce: {class: cross_entropy, from: route}
"""


def test_a_whole_spec() -> None:
    spec = parse(_WHOLE)
    assert spec.problems == ()
    assert spec.description == "A net: small."
    assert spec.params["rate"].text == "0.1"
    assert show(spec.dims["ff"].value) == "(4 * model)"
    assert list(spec.outputs) == ["route", "route.then.output"]
    assert spec.losses["ce"].class_name == "cross_entropy"


def test_inputs() -> None:
    data, labels, wide = parse(_WHOLE).inputs.values()
    assert [show(dim) for dim in data.shape or ()] == ["batch", "time", "ff"]
    assert (data.dtype, data.sparse, data.description) == ("float32", None, "Frames")
    assert labels.sparse and (labels.dtype, show(labels.sparse)) == ("int32", "ff")
    assert (wide.dtype, wide.shape) == ("int64", ())


def test_a_module() -> None:
    block = parse(_WHOLE).modules["block"]
    assert [*block.inputs, *block.params, *block.dims] == ["y", "x", "scale", "inner"]
    assert block.description == "A block."
    output = block.network.layers["output"]
    assert output.class_name == "eval"
    assert show(output.options["expr"].value) == "(scale * x)"


def test_a_layers_networks_are_not_among_its_options() -> None:
    route = parse(_WHOLE).network.layers["route"]
    assert (list(route.options), list(route.networks)) == (["cond"], ["then", "else"])
    assert route.description == "Two ways."
    assert str(route.class_position) == "net.yaml:19:12"


def test_the_default_output_stands_at_the_network_key() -> None:
    [output] = parse("params:\n" + NETWORK).outputs.values()
    assert (output.name, show(output.value)) == ("output", "output")
    assert place(output.value) == (2, 1)


def test_outputs_may_be_expressions() -> None:
    assert show(parse(NETWORK + "outputs: {y: f(x)}").outputs["y"].value) == "f(x)"


def test_pythons_keywords_can_name_layers() -> None:
    spec = parse("network: {lambda: x, in: x, class: x, no: x}")
    assert list(spec.network.layers) == ["lambda", "in", "class", "no"]
    assert spec.problems == ()


def test_the_same_bytes_are_read_once() -> None:
    assert parse(_WHOLE) is parse(_WHOLE)


def test_independent_mistakes_are_all_kept() -> None:
    spec = parse("zzz: 1\ninputs: {x: 3}\nnetwork:\n  a: {from: x}\n  b: [x]\n")
    assert sorted(each.position.line for each in spec.problems) == [1, 2, 4, 5]


@pytest.mark.parametrize(
    ("layer", "said"),
    [
        ("", "found nothing"),
        ("[x, y]", "concat"),
        ("{from: x}", "has no `class`"),
        ("{class: [linear]}", "found a list"),
        ("{class: if, then: x + y}", "`then: {output: ...}`"),
        ("{class: if, then: {class: linear, from: x}}", "a single layer"),
    ],
)
def test_a_malformed_layer_keeps_its_name(layer: str, said: str) -> None:
    text = f"network:\n  a: {layer}\n"
    assert said in str(problem(text))
    assert parse(text).network.layers["a"].class_name is None


@pytest.mark.parametrize(
    ("declaration", "said"),
    [
        ("[batch]", "must be a mapping"),
        ("{dtype: bool}", "has no `shape`"),
        ("{shap: [batch]}", "did you mean `shape`?"),
        ("{shape: batch}", "must be a list"),
        ("{shape: batch, time}", "make it a list"),
        ("{shape: [], dtype: float}", "did you mean `float32`?"),
        ("{shape: [], sparse: v, dtype: bool}", "one of `int32`, `int64`"),
    ],
)
def test_a_malformed_input_keeps_its_name(declaration: str, said: str) -> None:
    text = f"{NETWORK}inputs:\n  x: {declaration}\n"
    assert said in str(problem(text))
    assert parse(text).inputs["x"].shape is None


@pytest.mark.parametrize(
    "name", ["training", "beam_size", "options", "state", "self", "tf", "in", "ｔｆ"]
)
def test_an_input_cannot_take_a_name_that_python_or_the_model_uses(name: str) -> None:
    diagnostic = problem(f"{NETWORK}inputs:\n  {name}: {{shape: []}}\n")
    assert diagnostic.message == f"an input cannot be called `{name}`"


@pytest.mark.parametrize("name", ["my-name", "a.b", "3", "not", "true", "null", "inf"])
@pytest.mark.parametrize(
    "template",
    [
        "network: {NAME: x}",
        NETWORK + "params: {NAME: 1}",
        NETWORK + "dims: {NAME: 1}",
        NETWORK + "inputs: {NAME: {shape: []}}",
        NETWORK + "outputs: {NAME: x}",
        NETWORK + "losses: {NAME: x}",
        NETWORK + "modules: {NAME: {inputs: [], network: {}}}",
        NETWORK + "modules: {m: {inputs: [NAME], network: {}}}",
    ],
)
def test_a_name_must_be_readable_in_an_expression(template: str, name: str) -> None:
    with pytest.raises(SpecError, match=f"`{name}` cannot be the name"):
        parse(template.replace("NAME", name))


@pytest.mark.parametrize(
    ("section", "said"),
    [
        ("outputs: [x + y]", "make `outputs` a mapping"),
        ("outputs: [x, x]", "first given at net.yaml:2:11"),
        ("description: [a]", "must be text"),
        ("zzz: 1", "the keys are `netgen`, `description`"),
    ],
)
def test_a_mistake_that_spares_the_rest(section: str, said: str) -> None:
    assert said in str(problem(NETWORK + section))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("netgen: 2\nzzz: 1", "has format 2"),
        ("netgen: true", "must be a format version"),
        ("dims: {}", "has no `network`"),
        ("netwrok: {output: x}", "did you mean `network`?"),
        ("network: [x]", "must map names to layers"),
        (NETWORK + "param: {a: 1}", "did you mean `params`?"),
        (NETWORK + "params: {a: f(1, 2)}", "quote it"),
        (NETWORK + "dims: [time]", "must be a mapping"),
        (NETWORK + "losses: [ce]", "must map names to layers"),
        (NETWORK + "include: [[a]]", "must list file names"),
        (NETWORK + "modules: {m: x}", "must be a mapping"),
        (NETWORK + "modules: {m: {inputs: [x]}}", "has no `network`"),
        (NETWORK + "modules: {m: {network: {}}}", "has no `inputs`"),
        (NETWORK + "modules: {m: {input: [x], network: {}}}", "mean `inputs`?"),
        (NETWORK + "modules: {m: {inputs: [x, x], network: {}}}", "repeated"),
    ],
)
def test_a_lost_section_stops_the_run_with_one_message(text: str, said: str) -> None:
    assert said in str(refusal(text))
