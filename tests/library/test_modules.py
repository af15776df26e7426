"""The library's modules never change their meaning, whatever the spec around them."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

import codegen
from codegen.spec import read_spec
from codegen.spec.flattening import flatten, to_yaml
from codegen.spec.shipped import shipped_files, shipped_modules
from codegen.views.schema import spec_schema
from tests.helpers.models import load_text, random_model
from tests.helpers.paths import ROOT

# For each module: its hash with its defaults, and with another value for each setting.
PINNED = json.loads(Path(__file__).with_name("hashes.json").read_bytes())
MODULES = {
    name: (file, module)
    for file, modules in shipped_modules().items()
    for name, module in modules.items()
}
HEAD = """
dims: {time: dynamic, other: dynamic, classes: 4}
inputs:
  samples: {shape: [batch, time]}
  x: {shape: [batch, time, 16]}
  memory: {shape: [batch, other, 12]}
  labels: {shape: [batch, time], sparse: 7}
"""
SOURCES = {
    "encoded": "x",
    "predicted": "memory",
    "table": "sin(expand(range(8), dim=HEADS))",
}
SETTINGS = yaml.safe_load("""
    {activation: gelu, att_dropout: 0.25, axes: [dim_of(x), time], causal: true, center: true,
     channels1: 3, channels2: 4, channels3: 5, channels4: 6, conv_norm: layer_norm,
     conv_padding: causal, dropout: 0.3, embed_dim: 9, epsilon: 0.01, feature_masks: 1,
     ff_dim: 10, fft_size: 512, floor: 0.001, frames_per_time_mask: 30, gating_dim: 14,
     head_dim: 6, heads: 2, hidden_dim: 18, joint_dim: 11, kernel_size: 5, kv_heads: 1,
     max_distance: 3, max_feature_width: 4, max_frequency: 3000, max_time_width: 9,
     mel: 20, merge_kernel_size: 7, min_frequency: 10, model_dim: 24, norm_class: layer_norm,
     num_layers: 3, out_dim: 13, padding: causal, pool1: [3, 1], pool2: [1, 2],
     position: clipped, position_dropout: 0.2, qk_norm: rms_norm, rotary_base: 50,
     sample_rate: 8000, stride: 80, vocab: 9, window_size: 256, ff_dropout: 0.15,
     key_bias: false, att_scale: 0.7, rotary_factors: 2, att_bias: true, output_bias: false,
     ff_bias: true, feed_forward: t5_gated_feed_forward, max_bucket_distance: 20}
""")


def spec_of(name, is_changed=False, beside=""):
    file, module = MODULES[name]
    layer = {"class": name, "from": [SOURCES.get(x, x) for x in module.inputs]}
    if name == "transducer_joint_step":
        layer["from"] = ["last(x)", "last(memory)"]
    for setting in (*module.params, *module.dims):
        if is_changed or setting == "vocab":
            layer[setting] = SETTINGS[setting]
    network = yaml.safe_dump({"network": {"output": layer}})
    network = network.replace("HEADS", str(layer.get("heads", 8)))
    return f"include: {file}\n{beside}{HEAD}{network}"


def hashes_of(name):
    return [load_text(spec_of(name, is_changed)).hash for is_changed in (False, True)]


def test_hashes_are_as_released():
    """Only a new module adds to that file."""
    assert {name: hashes_of(name) for name in MODULES} == PINNED


def test_no_name_of_the_spec_reaches_into_a_module():
    names = "heads norm att swish relative batch_norm dynamic stft same librosa dropout"
    beside = f"params: {dict.fromkeys(names.split(), 3)}"
    for name in "conformer_block", "log_mel", "vgg_subsampling":
        assert load_text(spec_of(name, beside=beside)).hash == PINNED[name][0]


@pytest.mark.parametrize(
    "name", ["conformer_block", "transformer_lm", "vgg_subsampling"]
)
def test_a_copy_of_a_module_is_the_same_model(name, tmp_path):
    file = MODULES[name][0]
    (tmp_path / "copy.yaml").write_bytes(shipped_files()[file].read_bytes())
    spec = spec_of(name).replace(file, str(tmp_path / "copy.yaml"))
    assert load_text(spec).hash == PINNED[name][0]


def test_a_jobs_copy_of_a_spec_keeps_the_include():
    path = ROOT / "examples" / "conformer_ctc.yaml"
    text = to_yaml(flatten(read_spec(path)))
    assert "modules" not in text
    assert load_text(text).hash == codegen.load(path).hash


def test_the_examples_are_short_and_clean():
    for name, most in ("conformer_ctc.yaml", 20), ("t5/t5.yaml", 50):
        path = ROOT / "examples" / name
        assert len(path.read_text().splitlines()) <= most
        assert not codegen.load(path).warnings
    assert "so all run at once" in codegen.load(path).render()


def test_the_docs_and_the_schema_list_each_module():
    page, schema = (ROOT / "docs" / "modules.md").read_text(), spec_schema()
    for name, (file, module) in MODULES.items():
        row = next(line for line in page.splitlines() if f"| `{name}` |" in line)
        assert f"`{file}`" in page
        for setting in (*module.params, *module.dims):
            assert f"`{setting}" in row
            assert setting in schema["definitions"][f"class.{name}"]["properties"]


def test_an_unknown_file_gets_a_guess():
    with pytest.raises(codegen.SpecError, match="1:10: .*has no `conformr`") as caught:
        load_text(spec_of("conformer_block").replace(":conformer", ":conformr"))
    assert "did you mean `conformer`" in str(caught.value)


def test_sequence_forms_equal_step_forms():
    spec = f"""include: [netgen:transducer, netgen:language_models, netgen:llama]{HEAD}
network:
  joint: {{class: transducer_joint, from: [x, memory], joint_dim: 5, vocab: classes}}
  lstm: {{class: lstm_lm, from: labels, vocab: classes, hidden_dim: 4}}
  lm: {{class: transformer_lm, from: labels, vocab: classes, model_dim: 8, num_layers: 1}}
  llama: {{class: llama_layer, from: lm, heads: 2}}
  steps:
    class: rec
    axis: time
    network:
      label: rec_unstack(labels)
      a: {{class: transducer_joint_step, from: [rec_unstack(x), last(memory)], joint_dim: 5, vocab: classes, weights_of: joint}}
      b: {{class: lstm_lm, from: label, vocab: classes, hidden_dim: 4, weights_of: lstm}}
      c: {{class: transformer_lm, from: label, vocab: classes, model_dim: 8, num_layers: 1, weights_of: lm}}
      output: {{class: llama_layer, from: c, heads: 2, weights_of: llama}}
outputs:
  joint: last(joint, axis=other) - steps.a
  lstm: lstm - steps.b
  llama: llama - steps
"""
    rng, lens = np.random.default_rng(0), np.int32([3, 2])
    inputs = {
        "x": rng.normal(size=[2, 3, 16]).astype("float32"),
        "memory": rng.normal(size=[2, 3, 12]).astype("float32"),
        "labels": rng.integers(7, size=[2, 3]),
    }
    inputs |= {f"{name}_lens": lens for name in inputs}
    found = random_model("tensorflow", spec, optimize=False)(**inputs)
    for name in "joint", "lstm", "llama":
        np.testing.assert_allclose(found[name], 0, atol=1e-4)
