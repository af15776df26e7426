"""The language's ways to compose layers, run in TensorFlow against NumPy."""

import numpy as np
import pytest

import codegen
from tests.helpers.models import build, load_text, pad_batch, randomize_weights
from tests.helpers.paths import SPECS
from tests.helpers.style import assert_well_formed

LENGTHS = [7, 2, 0]
RNG = np.random.default_rng(0)
SEQUENCES = [RNG.normal(size=(n, 3)).astype(np.float32) for n in LENGTHS]
HEAD = """
dims: {time: dynamic, feature: 3}
inputs: {x: {shape: [batch, time, feature]}}
"""


def check(spec, reference, params=None, **per_row):
    """Compares each row with `reference(linear, x, **its values)`. Gives the weights."""
    model = build(spec, params).Model()
    weights = randomize_weights(model.parameters())
    results = model(x=pad_batch(SEQUENCES), x_lens=LENGTHS, **per_row)

    def linear(path, x):
        return x @ weights[f"{path}.weight"] + weights.get(f"{path}.bias", 0)

    for row, x in enumerate(SEQUENCES):
        expected = reference(linear, x, **{k: v[row] for k, v in per_row.items()})
        assert set(results) == {*expected, *(f"{name}_lens" for name in expected)}
        for name, value in expected.items():
            found = results[name][row].numpy()
            assert results[f"{name}_lens"][row] == len(value), name
            np.testing.assert_allclose(
                found[: len(value)], value, 1e-4, 1e-5, err_msg=name
            )
            assert not found[len(value) :].any(), name
    return {path: weight.shape for path, weight in weights.items()}


def max_pool(x, keeps_rest=True):
    starts = range(0, len(x) - (not keeps_rest), 2)
    return np.reshape([x[i : i + 2].max(0) for i in starts], (-1, x.shape[1]))


@pytest.mark.parametrize("path", sorted(SPECS.glob("*.yaml")), ids=lambda p: p.stem)
def test_the_code_is_well_formed(path):
    assert_well_formed(codegen.load(path).render())


@pytest.mark.parametrize(
    "params", [{}, {"gain": "-1", "small": 6, "wide": "2 * small"}]
)
def test_instances_differ_in_sizes_params_and_options(params):
    gain = float(params.get("gain", 3))

    def reference(linear, x):
        def bottleneck(path, x, act, scale):
            up = act(linear(f"{path}.up.output", x))
            return x + scale * linear(f"{path}.down.output", up), up

        first, _ = bottleneck("first", x, np.tanh, gain)
        second, up = bottleneck("second", linear("widened", first), np.tanh, 0.5)
        third, _ = bottleneck("third", second, lambda x: np.maximum(x, 0), gain)
        return {"first": first, "second.up": up, "pooled": max_pool(third, False)}

    shapes = check(SPECS / "modules.yaml", reference, params)
    wide, small = (12, 6) if params else (5, 2)
    assert shapes["first.up.output.weight"] == (3, 6)
    assert shapes["second.down.output.weight"] == (4, wide)
    assert shapes["third.up.output.weight"] == (wide, small)
    assert "first.down.output.bias" not in shapes


def test_repeats():
    def reference(linear, x, bias):
        def chain(paths, x, offset):
            for path in paths:
                x = np.tanh(linear(path, x) + offset)
            return x

        encoder = [f"encoder.{i}.norm" for i in range(5)]
        stages = [f"stages.{i}.output.{j}.norm" for i in (0, 1) for j in (0, 1)]
        pyramid = [x]
        for i in range(3):
            pyramid.append(max_pool(linear(f"pyramid.{i}.mixed", pyramid[-1])))
        squashed = 1 / (1 + np.exp(-x))
        return {
            "encoder": chain(encoder, x, 2 * bias),
            "third": chain(encoder[:4], x, 2 * bias),
            "norm": linear(encoder[3], chain(encoder[:3], x, 2 * bias)),
            "tied": chain(["single.0.norm"] + ["tied.0.norm"] * 3, x, bias),
            "plain": chain(["plain.0", "plain.1", "plain.2"], x, 0),
            "squashed": 1 / (1 + np.exp(-squashed)) + squashed,
            "pyramid": pyramid[3],
            "middle": pyramid[2],
            "pools": max_pool(max_pool(x)),
            "stages": chain(stages, x, bias),
            "inner": linear(stages[0], x),
        }

    bias = np.linspace(-1, 1, 12).reshape(3, 4)
    shapes = check(SPECS / "repeats.yaml", reference, bias=bias)
    assert [path for path in shapes if path.startswith("tied")] == [
        "tied.0.norm.weight",
        "tied.0.norm.bias",
    ]


def test_subnetworks_see_the_layers_around_them():
    def reference(linear, x):
        h = 2 * x + (x + 1)
        early = linear("tangle.early", x)
        return {
            "outer": linear("outer.output", 2 * x * h - h + x),
            "outer.inner.h": 2 * x * h,
            "tangle": linear("tangle.output", early + np.tanh(early)),
        }

    assert len(check(SPECS / "subnetworks.yaml", reference)) == 6


def test_a_dim_of_a_module_does_not_hide_an_argument_of_its_class():
    spec = HEAD + """
modules:
  block:
    inputs: [x]
    params: {name: 1}
    dims: {in: 7}
    network:
      a: {class: linear, from: x, out_dim: in}
      b: {class: linear, from: x, out_dim: in}
      output: {class: linear, from: a * name + b, out_dim: 2}
network:
  first: {class: block, from: x}
  output: {class: block, from: first, name: 2}
"""

    def reference(linear, x):
        for path, factor in ("first", 1), ("output", 2):
            hidden = linear(f"{path}.a", x) * factor + linear(f"{path}.b", x)
            x = linear(f"{path}.output", hidden)
        return {"output": x}

    assert check(spec, reference)["output.b.weight"] == (2, 7)


def test_axis_orders_shared_dims_unused_inputs_and_constants():
    model = build(SPECS / "interface.yaml").Model()
    major, gate = RNG.normal(size=(4, 2, 2)), RNG.normal(size=(2, 4))
    grid = RNG.normal(size=(3, 2, 2, 4))
    feed = dict(major=major, gate=gate, grid=grid, grid_lens_0=[1, 3])
    results = model(**feed, major_lens=[4, 2])

    in_time = np.arange(4) < np.array([[4], [2]])
    in_steps = np.arange(3) < np.array([[1], [3]])
    gated = np.einsum("tbf,bt,bt->btf", major, gate, in_time)
    shifted = np.einsum("sfbt->bstf", grid) + gated[:, None] + 1
    expected = {
        "gated": gated,
        "same": gate * in_time,
        "shifted": np.einsum("bstf,bs,bt->bstf", shifted, in_steps, in_time),
        "shifted_lens_0": [1, 3],
        "shifted_lens_1": [4, 2],
        **{"half": 0.5, "count": 4, "sure": True},
    }
    again = model(**feed, gate_lens=[4, 2], grid_lens_1=[4, 2], unused=np.ones((2, 7)))
    for name, value in expected.items():
        np.testing.assert_allclose(results[name], value, atol=1e-6, err_msg=name)
        np.testing.assert_array_equal(again[name], results[name])
    dtypes = [results[name].dtype.name for name in ("half", "count", "sure")]
    assert dtypes == ["float32", "int32", "bool"]
    with pytest.raises(ValueError, match="disagree about the lengths of time"):
        model(**feed, gate_lens=[4, 2], major_lens=[4, 3])
    with pytest.raises(ValueError, match="pass the lengths of time"):
        model(**feed)


def test_depth_changes_one_number():
    def lines(depth):
        source = codegen.load(
            SPECS.parents[1] / "examples/encoder.yaml", {"depth": depth}
        )
        code = source.render().splitlines()
        return [line for line in code if "HASH" not in line and "--set" not in line]

    changed = [b for a, b in zip(lines(4), lines(9), strict=True) if a != b]
    assert len(changed) == 1 and "range(9)" in changed[0]


def test_awkward_names_survive_tracing_and_saving(tmp_path):
    import tensorflow as tf

    spec = """
    dims: {time: dynamic, größe: 3}
    inputs: {range: {shape: [batch, time, größe]}, zero_padding: {shape: []}}
    modules:
      层: {inputs: [self], network: {_x: {class: linear, from: self, out_dim: größe}, output: _x}}
    network:
      variables: {class: 层, from: range, repeat: 2}
      größe: {class: 层, from: variables}
      lambda: {class: tanh, from: größe * zero_padding, repeat: 2}
    outputs: [lambda]
    """
    assert_well_formed(load_text(spec).render())
    model = build(spec).Model()
    feed = dict(range=pad_batch(SEQUENCES), range_lens=LENGTHS, zero_padding=2.0)
    feed = {name: tf.constant(value) for name, value in feed.items()}
    model.serve = tf.function(lambda feed: model(**feed))
    traced = model.serve(feed)["lambda"]
    tf.saved_model.save(model, str(tmp_path))
    restored = tf.saved_model.load(str(tmp_path))
    loaded = restored.serve(feed)["lambda"]
    assert len(model.variables) == 6 and np.any(traced)
    np.testing.assert_allclose(
        [traced, loaded], [model(**feed)["lambda"]] * 2, atol=1e-6
    )
