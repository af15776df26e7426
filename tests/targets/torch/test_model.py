"""The generated module as PyTorch's users expect it."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

from tests.helpers.models import build, load_text
from tests.helpers.paths import GOLDEN

SPEC = """
    dims: {time: dynamic, feature: 6, vocab: 5}
    inputs:
      x: {shape: [batch, time, feature]}
      labels: {shape: [batch, time], sparse: vocab}
    modules:
      noisy: {inputs: [x], network: {output: "dropout(x, rate=0.5)"}}
    network:
      table: {class: embedding, from: labels, out_dim: feature, trainable: false}
      conv: {class: conv, from: x + table, out_dim: feature, size: 3}
      norm: {class: layer_norm, from: conv}
      noise: {class: noisy, from: norm}
      output: {class: linear, from: noise, out_dim: vocab, bias_init: 2}
"""
BATCH = {"x": torch.ones(2, 3, 6), "labels": [[1, 2, 3], [4, 9, 9]], "x_lens": [3, 1]}


@pytest.fixture(scope="module")
def generated():
    return build(SPEC, target="torch")


def test_it_is_made_of_stock_modules(generated):
    model = generated.Model()
    kinds = [
        type(layer) for layer in (model.table, model.conv, model.norm, model.output)
    ]
    assert kinds == [nn.Embedding, nn.Conv1d, nn.LayerNorm, nn.Linear]
    frozen = [key for key, x in model.named_parameters() if not x.requires_grad]
    assert frozen == ["table.weight"]


def test_first_weights_follow_the_seed_and_leave_the_global_generator_alone(generated):
    before = torch.get_rng_state()
    first, other = generated.Model(3), generated.Model(4)
    assert torch.equal(torch.get_rng_state(), before)
    torch.rand(1)
    torch.testing.assert_close(generated.Model(3).state_dict(), first.state_dict())
    assert not torch.equal(first.conv.weight, other.conv.weight)
    assert first.output.bias.tolist() == [2] * 5


@pytest.mark.parametrize(
    "init",
    [
        "glorot_uniform",
        "he_normal",
        "variance_scaling(mode=fan_out, distribution=normal)",
        "lecun_uniform",
        "normal(mean=1, stddev=0.1)",
        "truncated_normal(stddev=0.1)",
        "uniform(min=-1, max=3)",
        "orthogonal(gain=2)",
        "0.5",
    ],
)
def test_first_weights_have_tensorflow_s_distribution(init, tmp_path):
    spec = f"""
        dims: {{time: dynamic}}
        inputs: {{x: {{shape: [batch, time, 40]}}}}
        network:
          output:
            class: conv
            from: x
            size: 3
            out_dim: 300
            weight_init: {init}
    """
    build(spec, target="torch").Model().save_weights(tmp_path / "w.npz")
    found = np.load(tmp_path / "w.npz")["output.weight"]
    expected = build(spec).Model().parameters()["output.weight"].numpy()
    shares = [0.001, 0.1, 0.5, 0.8, 0.999]
    assert found.shape == expected.shape
    np.testing.assert_allclose(
        np.quantile(found, shares),
        np.quantile(expected, shares),
        atol=0.2 * expected.std(),
    )


def test_the_mode_and_the_global_generator_decide_the_masks(generated):
    model = generated.Model()

    def output(seed):
        torch.manual_seed(seed)
        return model(**BATCH)["output"]

    assert torch.equal(output(0), output(0)) and not torch.equal(output(0), output(1))
    model.noise.eval()
    assert torch.equal(output(0), output(1))


def test_a_search_never_trains_and_leaves_the_modes_alone():
    params = {"num_layers": 1, "model": 8, "heads": 2, "vocab": 4, "source_vocab": 4}
    model = build(GOLDEN / "transformer.yaml", params, target="torch").Model()
    model.encoder.eval()
    batch = {"source": [[1, 2]], "source_lens": [2], "beam_size": 2}
    found = model.search(**batch)
    assert model.decoder.layers[0].training and not model.encoder[0].training
    torch.testing.assert_close(found, model.eval().search(**batch))
    with torch.autocast("cpu", torch.bfloat16):
        scores = model.search(**batch)["decoder_scores"]
    assert scores.dtype == torch.float32 and scores.isfinite().all()


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64, torch.uint8])
def test_labels_and_lengths_may_be_any_integers(generated, dtype):
    model = generated.Model().eval()
    given = {
        name: torch.tensor(BATCH[name], dtype=dtype) for name in ("labels", "x_lens")
    }
    torch.testing.assert_close(model(**BATCH | given), model(**BATCH))


@pytest.mark.parametrize(
    "wrong",
    [
        {"x": np.ones([2, 3])},
        {"x": np.ones([2, 3, 5])},
        {"x": np.full([2, 3, 6], 1e300)},
        {"labels": [[1, 2], [3, 4]]},
        {"labels": [[1, 2, 5], [0, 0, 0]]},
        {"labels": [[1, 2, 2**32], [0, 0, 0]]},
        {"labels": np.ones([2, 3], "float32")},
        {"x_lens": [4, 1]},
        {"x_lens": [-1, 1]},
        {"x_lens": [2**32, 1]},
        {"x_lens": [3]},
        {"x_lens": None},
        {"labels_lens": [3, 2]},
    ],
    ids=str,
)
def test_bad_input_gets_tensorflow_s_message(generated, wrong):
    messages = []
    for module in generated, build(SPEC):
        with pytest.raises(ValueError) as caught:
            module.Model()(**BATCH | {"x": np.ones([2, 3, 6])} | wrong)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def test_padding_may_hold_what_its_dtype_cannot(generated):
    model = generated.Model().eval()
    found = model(**BATCH | {"labels": [[1, 2, 3], [4, 2**40, -(2**40)]]})
    torch.testing.assert_close(found, model(**BATCH))


def test_a_weights_file_goes_to_tensorflow_and_back(generated, tmp_path):
    model, other = generated.Model(1), build(SPEC).Model()
    model.save_weights(tmp_path / "first.npz")
    other.load_weights(tmp_path / "first.npz")
    other.save_weights(tmp_path / "second.npz")
    assert (tmp_path / "first.npz").read_bytes() == (
        tmp_path / "second.npz"
    ).read_bytes()
    fresh = generated.Model(2)
    fresh.load_weights(tmp_path / "second.npz", only="conv")
    assert torch.equal(fresh.conv.weight, model.conv.weight)
    assert not torch.equal(fresh.output.weight, model.output.weight)


def test_a_python_layer_gets_torch_s_tensors():
    spec = """
        inputs: {x: {shape: [batch, 2]}}
        network: {output: {class: python, from: x, function: "torch:%s"}}
    """
    found = build(spec % "neg", target="torch").Model()(x=[[1.0, -2.0]])
    assert found["output"].tolist() == [[-1, 2]]
    with pytest.raises(
        ValueError, match=r"torch:sum must return float32 \[1, 2\], not"
    ):
        build(spec % "sum", target="torch").Model()(x=[[1.0, -2.0]])


def test_a_large_number_survives_float16():
    spec = """
        inputs: {x: {shape: [batch, 2]}}
        network:
          h: {class: linear, from: x, out_dim: 2}
          output: softmax(maximum(where(x > 0, h, -1e30), -1e20))
    """
    with torch.autocast("cpu", torch.float16):
        found = build(
            spec.replace("out_dim: 2", "out_dim: dim_of(x)"), target="torch"
        ).Model()(x=[[1.0, -1.0]])
    assert found["output"].tolist() == [[1, 0]]


def test_the_file_runs_in_the_middle_of_a_config_without_tensorflow():
    script = f"""
import sys
sys.modules["tensorflow"] = sys.modules["codegen"] = None
{load_text(SPEC).render("torch")}
print(Model()(x=numpy.ones([1, 4, 6]), labels=[[1] * 4], x_lens=[4])["output"].shape)
"""
    done = subprocess.run(
        [sys.executable, "-"], input=script, capture_output=True, text=True
    )
    assert done.stdout == "torch.Size([1, 2, 5])\n", done.stderr
