"""A `state_dict` follows the weights' paths, and nothing else."""

import copy

import pytest
import torch
from hypothesis import given, note, settings
from hypothesis import strategies as st
from torch import nn

from codegen.targets.torch.keys import key_of
from tests.helpers.models import build, load_text
from tests.helpers.paths import GOLDEN
from tests.helpers.random_networks import Generator
from tests.helpers.style import assert_well_formed

HEAD = """
dims: {time: dynamic, model: 4, vocab: 5}
inputs:
  x: {shape: [batch, time, model]}
  tokens: {shape: [batch, time], sparse: vocab}
modules:
  block:
    inputs: [x]
    network:
      norm: {class: batch_norm, from: x}
      output: {class: self_attention, from: norm, heads: 2, position: relative}
network:
"""
LINEAR = "class: linear, out_dim: model"
BATCH = {
    "x": torch.linspace(-1, 1, 24).reshape(2, 3, 4),
    "tokens": torch.tensor([[1, 4, 0], [2, 3, 0]]),
    "x_lens": torch.tensor([3, 2]),
}
# Two ways to write one model.
PAIRS = {
    "a renamed layer": (
        f"a: {{{LINEAR}, from: x}}; output: relu(a)",
        f"b: {{{LINEAR}, from: x, checkpoint_name: a}}; output: relu(b)",
    ),
    "names swapped": (
        f"a: {{{LINEAR}, from: x}}; b: {{class: block, from: a}}; output: b",
        f"b: {{{LINEAR}, from: x, checkpoint_name: a}}; "
        "a: {class: block, from: b, checkpoint_name: b}; output: a",
    ),
    "a repeat written out": (
        "output: {class: block, from: x, repeat: 2}",
        "a: {class: block, from: x, checkpoint_name: output.0}; "
        "output: {class: block, from: a, checkpoint_name: output.1}",
    ),
    "a module written out": (
        "output: {class: block, from: x}",
        "a: {class: batch_norm, from: x, checkpoint_name: output.norm}; "
        "output: {class: self_attention, from: a, heads: 2, position: relative, "
        "checkpoint_name: output.output}",
    ),
    "a repeat that grew": (
        f"output: {{{LINEAR}, from: x, repeat: 3}}",
        f"a: {{{LINEAR}, from: x, repeat: 2, checkpoint_name: output}}; "
        f"output: {{{LINEAR}, from: a, checkpoint_name: output.2}}",
    ),
    "a shared repeat": (
        "output: {class: block, from: x, repeat: 2, shared: true}",
        "a: {class: block, from: x, checkpoint_name: output.0}; "
        "output: {class: block, from: a, weights_of: a}",
    ),
    "the owner comes last": (
        f"a: {{{LINEAR}, from: x}}; output: {{{LINEAR}, from: a, weights_of: a}}",
        f"b: {{{LINEAR}, from: x, weights_of: output}}; "
        f"output: {{{LINEAR}, from: b, checkpoint_name: a}}",
    ),
    "a tied embedding": (
        "a: {class: embedding, from: tokens, out_dim: model, weights_of: output}; "
        "output: {class: linear, from: a + x, out_dim: vocab}",
        "b: {class: embedding, from: tokens, out_dim: model, weights_of: c}; "
        "c: {class: linear, from: b + x, out_dim: vocab, checkpoint_name: output}; "
        "output: c",
    ),
    "a layer inside another's path": (
        f"a: {{{LINEAR}, from: x}}; output: {{{LINEAR}, from: a, checkpoint_name: a.b}}",
        f"c: {{{LINEAR}, from: x, checkpoint_name: a}}; a: {{class: subnetwork, "
        f"network: {{b: {{{LINEAR}, from: c}}, output: b}}}}; output: a",
    ),
}


def spec_of(layers):
    return HEAD + "".join(f"  {layer}\n" for layer in layers.split("; "))


def model_of(spec, seed=0, **options):
    return build(spec, target="torch", **options).Model(seed)


def layout(model):
    keys = [(key, x.shape) for key, x in model.state_dict().items()]
    return keys, [key for key, _ in model.named_parameters()]


def assert_each_weight_has_one_key(model):
    tensors = model.state_dict(keep_vars=True)
    weights = [weight.tensor for weight in model._weights.values()]
    assert sorted(map(id, tensors.values())) == sorted(map(id, weights))
    for key, x in model.named_parameters():
        assert model.get_parameter(key) is x


@pytest.mark.parametrize("name", PAIRS)
def test_specs_with_one_hash_share_checkpoints(name):
    specs = list(map(spec_of, PAIRS[name]))
    assert len({load_text(spec).hash for spec in specs}) == 1
    first, second = model_of(specs[0]), model_of(specs[1], seed=1)
    assert layout(first) == layout(second)
    first(**BATCH)  # which moves the statistics
    second.load_state_dict(copy.deepcopy(first.state_dict()), assign=True)
    expected = first.eval()(**BATCH)
    for model in first, second:
        assert_each_weight_has_one_key(model)
        torch.testing.assert_close(model.eval()(**BATCH), expected)
        doubled = copy.deepcopy(model).double()
        assert_each_weight_has_one_key(doubled)
        torch.testing.assert_close(
            doubled(**BATCH)["output"].float(), expected["output"]
        )


def test_a_shared_layer_is_compiled_and_exported():
    model = model_of(spec_of(PAIRS["a shared repeat"][0])).eval()
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="eager")
    exported = torch.export.export(model, (), BATCH)
    assert exported.state_dict.keys() == model.state_dict().keys()
    for form in compiled, exported.module():
        torch.testing.assert_close(form(**BATCH), model(**BATCH))


@settings(max_examples=25)
@given(st.randoms(use_true_random=True).map(Generator))
def test_modules_and_repeats_change_no_key(generator):
    note(generator.modular())
    modular, flat = model_of(generator.modular()), model_of(generator.flat())
    assert layout(modular) == layout(flat)
    assert_each_weight_has_one_key(modular)
    torch.testing.assert_close(modular.state_dict(), flat.state_dict())


def test_neither_the_optimiser_nor_a_flag_changes_a_key():
    params = {"num_layers": 11, "model": 8, "heads": 2, "vocab": 3, "source_vocab": 3}
    fast, plain = (
        model_of(
            GOLDEN / "transformer.yaml", params=params, optimize=flag, xla=not flag
        )
        for flag in (True, False)
    )
    assert layout(fast) == layout(plain)
    assert fast.get_submodule("decoder.layers.10") is fast.decoder.layers[-1]


def test_the_keys_are_frozen():
    layers = """
        conv: {class: conv, from: x, out_dim: model, size: 3, groups: 2}
        up: {class: transposed_conv, from: conv, out_dim: 6, size: 2}
        gru: {class: gru, from: up, out_dim: 2}
        lstm: {class: lstm, from: gru, out_dim: 2, cell_dim: 3, cell_norm: both, peepholes: true}
        rms: {class: rms_norm, from: lstm}
        slope: {class: prelu, from: rms}
        clipped: {class: self_attention, from: slope, heads: 1, position: clipped, bias: false}
        output: {class: block, from: clipped}
    """
    model = model_of(spec_of("; ".join(map(str.strip, layers.strip().splitlines()))))
    attention = {"key": [2, 2], "output": [2, 2], "position": [2, 2]}
    attention |= {"query": [2, 2], "value": [2, 2]}
    inner = {}
    for name, shape in attention.items():
        inner[f"output.output.{name}.weight"] = shape
        inner |= {f"output.output.{name}.bias": [2]} if name != "position" else {}
    expected = {
        **{
            f"clipped.{k}.weight": x
            for k, x in (attention | {"position": [33, 2]}).items()
        },
        "conv.weight": [4, 2, 3],
        "conv.bias": [4],
        "gru.weight": [6, 6],
        "gru.recurrent_weight": [6, 2],
        "gru.bias": [6],
        "gru.recurrent_bias": [6],
        "lstm.weight": [12, 2],
        "lstm.recurrent_weight": [12, 2],
        "lstm.bias": [12],
        "lstm.projection_weight": [2, 3],
        "lstm.peephole_weight": [3, 3],
        "lstm.cell_norm.weight": [3],
        "lstm.cell_norm.bias": [3],
        "output.norm.weight": [2],
        "output.norm.bias": [2],
        "output.norm.running_mean": [2],
        "output.norm.running_var": [2],
        "output.output.content_bias": [2, 1],
        "output.output.position_bias": [2, 1],
        **inner,
        "rms.weight": [2],
        "slope.weight": [2],
        "up.weight": [4, 6, 2],
        "up.bias": [6],
    }
    found = [(key, list(x.shape)) for key, x in model.state_dict().items()]
    assert found == list(expected.items())


NAMES = "forward train type training lambda step losses _modules __x train_ l F nn é"


def test_a_layer_may_have_any_name():
    names = NAMES.split()
    layers = [
        f"{b}: {{{LINEAR}, from: {a}}}"
        for a, b in zip(["x", *names], names, strict=False)
    ]
    spec = spec_of(
        "; ".join([*layers, f"output: {names[-1]}"]).replace("lambda", "pass")
    )
    assert_well_formed(load_text(spec).render("torch"))
    model = model_of(spec).eval().train().type(torch.float64)
    assert_each_weight_has_one_key(model)
    keys = {"forward_.weight", "train_.weight", "train__.bias", "_modules_layer.bias"}
    assert keys <= model.state_dict().keys()
    assert model(**BATCH)["output"].shape == (2, 3, 4)


def test_no_key_is_an_attribute_of_a_module():
    module = nn.Module()
    names = {*dir(module), *(name.rstrip("_") for name in dir(module))}
    names.discard("smart_apply")  # which transformers gives to all modules
    keys = {key_of(name) for name in names}
    assert len(keys) == len(names) and not any(hasattr(module, key) for key in keys)
