"""Adapters and freezing: what trains, what is stored, and what merging gives."""

import copy

import numpy as np
import pytest

import codegen
from codegen.ir.hashing import canonical_form
from codegen.jobs.sweep import Sweep
from codegen.spec import read_spec
from tests.helpers.command_line import netgen
from tests.helpers.gradients import Trainee, assert_all_close
from tests.helpers.models import build, each_target, load_text

EVERY_CLASS = """
dims: {time: dynamic, model: 4, vocab: 5}
inputs:
  labels: {shape: [batch, time], sparse: vocab}
network:
  net:
    class: subnetwork
    LORA
    network:
      embed: {class: embedding, from: labels, out_dim: model}
      placed: {class: positional_embedding, from: embed, max_length: 5}
      conv: {class: conv, from: embed + placed, size: 3, padding: same, out_dim: model}
      depthwise: {class: conv, from: conv, size: 2, padding: causal, groups: 4, out_dim: model}
      wide: {class: transposed_conv, from: depthwise, size: 2, out_dim: model}
      norm: {class: batch_norm, from: depthwise, scale: false}
      att: {class: self_attention, from: conv, heads: 2, position: learned}
      cross: {class: cross_attention, from: att, memory: wide, heads: 1}
      lstm: {class: lstm, from: cross, out_dim: model, cell_dim: 3, peepholes: true}
      again: {class: lstm, from: lstm, out_dim: model, cell_dim: 3, peepholes: true, weights_of: lstm}
      plain: {class: lstm, from: again, out_dim: model, checkpoint_name: old.name}
      loop:
        class: rec
        axis: time
        network:
          output: {class: gru, from: prev:output + rec_unstack(plain), out_dim: model}
      output: {class: linear, from: loop, out_dim: vocab, weights_of: embed}
outputs: [net]
"""
LABELS = {"labels": np.int32([[1, 4, 2], [3, 0, 0]]), "labels_lens": np.int32([3, 1])}
BLOCKS = """
params: {rank: 2, fixed: []}
dims: {time: dynamic, model: 4}
inputs: {x: {shape: [batch, time, model]}}
modules:
  block:
    inputs: [x]
    network:
      att: {class: self_attention, from: x, heads: 2, bias: false}
      output: {class: batch_norm, from: x + att, scale: false}
network:
  blocks: {class: block, from: x, repeat: 3, OPTIONS}
  output: {class: linear, from: blocks, out_dim: 2, bias: false}
"""
LORA = "lora: {rank: rank, paths: [att.query, att.value]}"
X = {
    "x": np.random.default_rng(0).normal(size=[2, 3, 4]).astype("float32"),
    "x_lens": np.int32([3, 2]),
}


def blocks(options):
    return BLOCKS.replace("OPTIONS", options)


def trained(options):
    model = build(blocks(options)).Model()
    return {path for path, x in model.parameters().items() if x.trainable}


def test_each_class_adapts_alike_in_both_targets_and_merges(tmp_path):
    spec = EVERY_CLASS.replace("LORA", "lora: {rank: 2, alpha: 1}")
    first, second = (Trainee(target, spec) for target in ("tensorflow", "torch"))
    outputs, gradients = first.step(LABELS)
    assert_all_close(second.step(LABELS)[1], gradients, 1e-3)
    assert all("lora_" in path and x.any() for path, x in gradients.items())
    assert "net.old.name.recurrent_lora_a" in gradients

    (tmp_path / "spec.yaml").write_text(spec)
    second.module.save_weights(tmp_path / "tuned.npz")
    files = (tmp_path / name for name in ("spec.yaml", "tuned.npz", "merged.npz"))
    assert netgen("convert", *files, "--merge-lora").returncode == 0
    base = build(EVERY_CLASS.replace("LORA", "")).Model()
    base.load_weights(tmp_path / "merged.npz")
    assert_all_close(base(**LABELS), outputs)


@each_target
def test_adapters_start_as_no_change_and_move_no_path(target, tmp_path):
    base, tuned = (Trainee(target, blocks(x)) for x in ("trainable: false", LORA))
    fresh = build(blocks(LORA), target=target).Model()
    base.module.save_weights(tmp_path / "base.npz")
    fresh.save_weights(tmp_path / "adapters.npz", only="*lora_*")
    tuned.module.load_weights([tmp_path / "base.npz", tmp_path / "adapters.npz"])
    for x in base, tuned:  # a random variance may be negative
        stored = {p: abs(w) for p, w in x.weights().items() if "variance" in p}
        np.savez(tmp_path / "variance.npz", **stored)
        x.module.load_weights(tmp_path / "variance.npz", only="*.variance")
    before = tuned.weights()
    assert_all_close(tuned.step(X)[0], base.step(X)[0], 1e-6)
    assert_all_close(tuned.weights(), before, 0)  # the statistics too


@pytest.mark.parametrize(
    ("options", "instances", "names"),
    [
        (
            LORA,
            [0, 1, 2],
            [
                "att.query.lora_a",
                "att.query.lora_b",
                "att.value.lora_a",
                "att.value.lora_b",
            ],
        ),
        (
            "lora: {rank: 1, paths: 1..2.att.key}",
            [1, 2],
            ["att.key.lora_a", "att.key.lora_b"],
        ),
        (
            'lora: {rank: 1, paths: "*.key"}, freeze: 0..1',
            [2],
            ["att.key.lora_a", "att.key.lora_b"],
        ),
        (f"{LORA}, trainable: false", [], []),
        ("freeze: [0, 2, att]", [1], ["output.bias"]),
    ],
)
def test_what_trains(options, instances, names):
    expected = {f"blocks.{i}.{name}" for i in instances for name in names}
    assert trained(options) == {*expected, "output.weight"}


def test_freezing_by_path_hashes_as_trainable_does():
    assert (
        load_text(blocks("freeze: 0..2")).hash
        == load_text(blocks("trainable: false")).hash
    )
    assert (
        load_text(blocks("freeze: fixed")).hash
        == load_text(blocks("shared: false")).hash
    )


def test_a_sweep_follows_the_rank_and_the_frozen_layers(tmp_path):
    path, sweep = tmp_path / "spec.yaml", Sweep()
    path.write_text(blocks(f"{LORA}, freeze: fixed"))
    hashes = set()
    for params in {}, {"rank": 3}, {"fixed": "0..1"}, {"fixed": "att"}, {}:
        graph = sweep.build_graph(read_spec(path, params))
        assert canonical_form(graph).digest == codegen.load(path, params).hash
        hashes.add(canonical_form(graph).digest)
    assert len(hashes) == 4


def test_in_torch_it_keeps_stock_modules_keys_and_copies():
    import torch

    base = build(blocks("shared: false"), target="torch").Model()
    model = Trainee("torch", blocks(LORA)).module.cpu().eval()
    model.blocks.requires_grad_(False)
    for block in model.blocks:
        block.output.running_var.abs_()
    expected = model(**X)["output"]
    assert type(model.blocks[0].att.query) is torch.nn.Linear
    assert isinstance(model.blocks[0].att.query.weight, torch.nn.Parameter)
    assert [k for k in model.state_dict() if "lora" not in k] == [*base.state_dict()]
    twin = copy.deepcopy(model).double()
    torch.nn.init.zeros_(model.blocks[0].att.query.lora_b)
    torch.testing.assert_close(twin(**X)["output"].float(), expected)


def test_weight_decay_sees_the_weights_as_they_are_stored():
    spec = blocks("weight_noise: 1") + "losses: {l2: {class: weight_decay}}"
    trainee = Trainee("torch", spec)
    weights = trainee.weights().items()
    total = sum((x**2).sum() for p, x in weights if p.endswith(("weight", "bias")))
    assert trainee.module.train().losses(**X)["l2"].total.item() == pytest.approx(total)


def test_trainable_true_without_effect_earns_a_warning():
    spec = blocks(LORA).replace("bias: false}", "bias: false, trainable: true}")
    (warning,) = load_text(spec).warnings
    assert (warning.position.line, "no effect" in warning.message) == (9, True)
    assert not load_text(blocks(f"{LORA}, trainable: true")).warnings
