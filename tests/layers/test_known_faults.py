"""Faults that users of neighbouring tools have met, where no other test looks for them."""

import re

import black
import numpy as np
import pytest
import yaml

import codegen
from benchmarks.long_chain import LINKS, chain
from codegen import SpecError
from tests.helpers.models import build, each_target, load_text, pad_batch
from tests.helpers.paths import GOLDEN, ROOT

AWKWARD = "lambda in tf self training name variables x_lens".split()
ROLES = {
    "input": "inputs: {x: SEQUENCE, NAME: {shape: [batch]}}\n"
    "network: {a: 2 * NAME, b: x}\noutputs: [a, b]",
    "layer": "inputs: {x: SEQUENCE, y: {shape: [batch]}}\n"
    "network: {NAME: {class: variable, shape: [], weight_init: ones}, "
    "a: 2 * y * NAME, b: x}\noutputs: [a, b]",
    "module": "inputs: {x: SEQUENCE, y: {shape: [batch]}}\n"
    "modules: {NAME: {inputs: [NAME], network: {output: 2 * NAME}}}\n"
    "network: {a: {class: NAME, from: y}, b: x}\noutputs: [a, b]",
}


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_name_works_or_is_refused_by_name(name, role):
    spec = ROLES[role].replace("SEQUENCE", "{shape: [batch, time]}")
    spec = "dims: {time: dynamic}\n" + spec.replace("NAME", name)
    if role == "input" and name not in ("name", "variables"):
        with pytest.raises(codegen.SpecError, match=f"error: .*`{name}`"):
            build(spec)
        return
    feed = {"x": [[1.0, 5.0]], "x_lens": [1], name if role == "input" else "y": [3.0]}
    found = build(spec).Model()(**feed)
    assert {key: y.numpy().tolist() for key, y in found.items()} == {
        "a": [6.0],
        "b": [[1.0, 0.0]],
        "b_lens": [1],
    }


@pytest.mark.slow
def test_a_chain_of_10000_layers_renders_and_imports():
    assert len(build(chain(LINKS["layers"], 10_000)).Model().parameters()) == 20_000


@pytest.mark.parametrize(
    "layer",
    [
        "softmax(x, axis=time)",
        "reduce_mean(x, axis=time)",
        "{class: self_attention, from: x, heads: 1}",
        "{class: cross_attention, from: query, memory: x, heads: 1}",
    ],
)
def test_a_row_of_length_0_beside_others_gives_finite_values_and_gradients(layer):
    import tensorflow as tf

    model = build(f"""
        dims: {{time: dynamic, feature: 2}}
        inputs: {{x: {{shape: [batch, time, feature]}}}}
        network:
          query: reduce_sum(x, axis=time) + 1
          output: {layer}
        """).Model()
    x = tf.constant(pad_batch([np.ones([n, 2], np.float32) for n in (0, 3)]))
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = model(x=x, x_lens=[0, 3])["output"]
        loss = tf.reduce_sum(tf.sin(y))
    for value in (y, *tape.gradient(loss, [x, *model.trainable_variables])):
        assert np.isfinite(value).all()


def test_another_unstacked_axis_is_named_and_never_sets_the_length():
    spec = """
        dims: {time: dynamic, other: dynamic}
        inputs: {x: {shape: [batch, time]}, y: {shape: [batch, other]}}
        network: {output: {class: rec, axis: time, network: {output: "rec_unstack(y)"}}}
    """
    with pytest.raises(codegen.SpecError, match="has no such dim"):
        load_text(spec)
    model = build(spec.replace("(y)", "(y, axis=other, fill=9)")).Model()
    found = model(x=np.zeros([2, 2]), x_lens=[2, 2], y=[[1.0, 2, 3]] * 2, y_lens=[3, 1])
    assert found["output"].numpy().tolist() == [[1, 2], [1, 9]]
    assert found["output_lens"].numpy().tolist() == [2, 2]


def test_one_stable_style_year_of_black_is_required():
    settings = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    ((year, next_year),) = re.findall(r'"black>=(\d+)[.\d]*,<(\d+)"', settings)
    assert int(next_year) == int(year) + 1 and black.__version__.startswith(f"{year}.")


@pytest.mark.parametrize("target", ["tensorflow", "returnn"])
def test_the_output_holds_no_version_date_or_path(target):
    settings = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    (version,) = re.findall(r'^version = "(.*)"', settings, re.MULTILINE)
    source = codegen.load(GOLDEN / "rec_unstack.yaml").render(target)
    for text in (version, black.__version__, yaml.__version__, str(ROOT), "golden"):
        assert text not in source
    assert not re.search(r"\b20\d\d\b|\d\d:\d\d", source)


@pytest.mark.parametrize(
    "option",
    ["bias_init: 1e39", "forget_bias_init: -1e39", "weight_init: normal(stddev=1e39)"],
)
def test_a_first_value_must_fit_in_float32(option):
    with pytest.raises(SpecError, match=":4:.*float32 cannot hold the value"):
        load_text(f"""
            dims: {{time: dynamic}}
            inputs: {{x: {{shape: [batch, time, 1]}}}}
            network: {{output: {{class: lstm, from: x, out_dim: 1, {option}}}}}
        """)


@each_target
@pytest.mark.parametrize("bits", [32, 64])
def test_a_cast_gives_the_nearest_integer_for_a_float_past_the_ends(target, bits):
    spec = f"""
        inputs: {{x: {{shape: [batch]}}}}
        network: {{output: "cast(x, dtype=int{bits})"}}
    """
    x = np.float32([np.inf, 1e20, 2.0 ** (bits - 1), -2.5, -1e20, -np.inf])
    found = build(spec, target=target).Model()(x=x)["output"].numpy().tolist()
    end = 2 ** (bits - 1)
    assert found == [end - 1] * 3 + [-2, -end, -end]
