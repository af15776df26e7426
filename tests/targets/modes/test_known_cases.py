"""Specs that pass the check and strain a mode, each with the value that is right."""

import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

import codegen
from codegen import SpecError
from tests.helpers.models import build, load_text
from tests.helpers.paths import FAULTS, GOLDEN
from tests.targets.modes.comparison import check_modes, random_batch


@pytest.mark.parametrize(
    "name, expected", [("step_index_not", [1, 0, 0]), ("step_index_gather", [1, 3, 6])]
)
def test_the_step_index_is_a_tensor_in_each_mode(name, expected):
    batch = {"x": np.float32([[1, 2, 3]]), "x_lens": np.int32([3])}
    results = check_modes((FAULTS / f"{name}.yaml").read_text(), batch)
    assert results["output"].tolist() == [expected]


@pytest.mark.parametrize("optimize", [True, False])
def test_a_later_inf_does_not_reach_earlier_frames(optimize):
    model = build(FAULTS / "causal_inf.yaml", optimize=optimize).Model()
    y = model(x=[[[1.0, 2.0], [np.inf, 0.0]]], x_lens=[2])["output"].numpy()
    assert np.isfinite(y[0, 0]).all()


def test_a_long_chain_of_defaults():
    layer = "{class: if, cond: x > %d, then: {output: x}, default: a%d}"
    layers = "".join(f"  a{i + 1}: {layer % (i, i)}\n" for i in range(400))
    spec = (
        f"inputs: {{x: {{shape: [batch]}}}}\nnetwork:\n  a0: -x\n{layers}  output: a400"
    )
    found = build(spec).Model()(x=[-1.0, 500.0])["output"]
    assert found.numpy().tolist() == [1, 500]


def test_a_dim_that_hundreds_of_layers_round():
    step = "pad(pool(a%d, mode=max, size=2, padding=same), padding=[0, 1])"
    layers = "".join(f"  a{i + 1}: {step % i}\n" for i in range(400))
    head = "dims: {time: dynamic}\ninputs: {a0: {shape: [batch, time]}}\n"
    assert (
        "def __call__" in load_text(f"{head}network:\n{layers}  output: a400").render()
    )


WIDE = {
    "reverse_sequence(x)": lambda x: x[::-1],
    "argmax(x)": lambda x: x.argmax(-1),
    "argmax(x, axis=time)": lambda x: x.argmax(0),
    "pool(x, mode=max, size=2)": lambda x: np.maximum(x[0::2], x[1::2]),
    "reduce_sum(window(x, size=2), axis=time)": lambda x: np.stack(
        [x[:-1].sum(0), x[1:].sum(0)]
    ),
    "reduce_sum(expand(x, dim=3), axis=time)": lambda x: np.stack([x.sum(0)] * 3, -1),
    "cumsum(x)": lambda x: x.cumsum(0),
    "reduce_mean(x, axis=time)": lambda x: x.mean(0),
}


@pytest.mark.parametrize("rank", [6, 9, 15])
def test_more_dims_than_a_kernel_takes(rank):
    sizes = [1 + (i % 3 == 0) for i in range(rank - 3)] + [5]
    dims = ", ".join(f"d{i}: {size}" for i, size in enumerate(sizes))
    shape = ", ".join(f"d{i}" for i in range(len(sizes)))
    outputs = ", ".join(f'y{i}: "{text}"' for i, text in enumerate(WIDE))
    model = build(f"""
    dims: {{time: dynamic, {dims}}}
    inputs: {{x: {{shape: [batch, time, {shape}]}}}}
    network: {{output: x}}
    outputs: {{{outputs}}}
    """).Model()
    x = np.random.default_rng(0).normal(size=[2, 6, *sizes]).astype("float32")
    x[0, 4:] = np.nan
    found = model(x=x, x_lens=[4, 6])
    for i, (text, reference) in enumerate(WIDE.items()):
        expected = reference(x[0, :4])
        y = found[f"y{i}"].numpy()[0, : len(expected)]
        np.testing.assert_allclose(y, expected, 1e-5, 1e-5, err_msg=text)


def test_pyyaml_without_libyaml():
    spec = GOLDEN / "conformer.yaml"
    program = f"""
import sys
sys.modules["yaml._yaml"] = None
import codegen, yaml
from codegen.jobs.identity import snapshot
assert not yaml.__with_libyaml__
mapping = yaml.safe_load(open({str(spec)!r}))
print(codegen.load({str(spec)!r}).hash, len(snapshot(mapping, {{}}, "tensorflow", False).text) > 0)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == [codegen.load(spec).hash, "True"]


def test_a_static_length_stays_a_number_in_a_loop():
    spec = """
    dims: {time: dynamic, feature: 3}
    inputs: {x: {shape: [batch, time, feature]}}
    network:
      output:
        class: rec
        axis: time
        network:
          frame: rec_unstack(x)
          output: frame * length(frame, axis=feature)
    """
    batch = {"x": np.ones([1, 2, 3], np.float32), "x_lens": np.int32([2])}
    assert (check_modes(spec, batch, ["graph"])["output"] == 3).all()


@pytest.mark.parametrize(
    "layer",
    [
        "{class: gru, from: x, out_dim: 2}",
        """{class: rec, axis: time, network: {
            output: {class: linear, from: [rec_unstack(x), prev:output], out_dim: 2}}}""",
    ],
    ids=["gru", "rec"],
)
@pytest.mark.slow
def test_xla_compiles_the_gradient_of_a_loop_in_a_cond(layer):
    spec = f"""
        dims: {{time: dynamic}}
        inputs: {{x: {{shape: [batch, time, 3]}}, flag: {{shape: [], dtype: bool}}}}
        network:
          output: {{class: cond, cond: flag, then: {{output: {layer}}},
            else: {{output: {layer}}}}}
    """

    def gradients(model, flag):
        with tf.GradientTape() as tape:
            y = model(x=tf.ones([2, 3, 3]), x_lens=[3, 2], flag=flag)["output"]
        return tape.gradient(y, model.parameters(), unconnected_gradients="zero")

    plain, model = build(spec).Model(), build(spec, xla="rec" in layer).Model()
    compiled = tf.function(lambda flag: gradients(model, flag), jit_compile=True)
    for flag in tf.constant([True, False]):
        found = compiled(flag)
        for path, expected in gradients(plain, flag).items():
            np.testing.assert_allclose(found[path], expected, atol=1e-5, err_msg=path)


@pytest.mark.parametrize("dtype", ["int64", "float32"])
def test_xla_takes_a_limit_on_the_steps_in_any_dtype(dtype):
    model = build(f"""
        inputs: {{limit: {{shape: [batch], dtype: {dtype}}}}}
        network:
          output:
            class: rec
            end: step_index() > 2
            max_steps: limit
            network: {{output: prev:output + 1}}
    """).Model()
    found = tf.function(model, jit_compile=True)(limit=np.array([2, 9], dtype))
    assert found["output_lens"].numpy().tolist() == [2, 4]


def test_a_mistake_in_an_inner_loop_whose_limit_reads_a_state_is_reported():
    with pytest.raises(SpecError, match="has no dim of size 1"):
        load_text("""
            dims: {time: dynamic}
            inputs: {x: {shape: [batch, time, 2]}}
            network:
              output:
                class: rec
                axis: time
                network:
                  count: 1 - prev:count
                  output:
                    class: rec
                    end: step_index() > count
                    max_steps: min(abs(count), 3)
                    network: {wrong: squeeze(x), output: last(x)}
            outputs: [output, output.output.wrong]
        """)


def test_a_graph_knows_the_rank_of_a_comparison():
    spec = """
        dims: {time: dynamic, feature: 2}
        inputs: {x: {shape: [batch, time, feature]}, y: {shape: [batch]}}
        network:
          same: cast(x == y, dtype=float32) + cast(x != range(time), dtype=float32)
          output: {class: linear, from: same, out_dim: 2}
    """
    batch = random_batch(spec, np.random.default_rng(0))
    assert check_modes(spec, batch, ["graph with unknown shapes"])
