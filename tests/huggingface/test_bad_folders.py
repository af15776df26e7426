"""A model's folder with damaged or odd files is imported, or refused with the cause."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

from codegen.huggingface.families import FAMILIES
from codegen.huggingface.settings import Settings
from codegen.weights import limits
from codegen.weights.json_files import JsonFile
from tests.helpers.bad_input import (
    LFS_POINTER,
    SAVINGS,
    WEB_PAGE,
    damaged,
    examples,
    outcome,
)

CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "tie_word_embeddings": True,
    **dict.fromkeys(("vocab_size", "hidden_size", "intermediate_size"), 2),
    "rope_scaling": {"rope_type": "llama3", "factor": 2},
}
MATRICES = """embed_tokens layers.0.mlp.gate_proj layers.0.mlp.up_proj
    layers.0.mlp.down_proj layers.0.self_attn.q_proj layers.0.self_attn.k_proj
    layers.0.self_attn.v_proj layers.0.self_attn.o_proj"""
VECTORS = "norm layers.0.input_layernorm layers.0.post_attention_layernorm"
SHARDS = {
    file: {f"model.{name}.weight": np.ones(shape, "float32") for name in names.split()}
    for file, names, shape in [
        ("a.safetensors", MATRICES, [2, 2]),
        ("b.safetensors", VECTORS, [2]),
    ]
}
INDEX = "model.safetensors.index.json"
TEXTS = {
    name: json.dumps(values, indent=2)
    for name, values in {
        "config.json": CONFIG,
        "generation_config.json": {"eos_token_id": [1]},
        INDEX: {"weight_map": {key: x for x in SHARDS for key in SHARDS[x]}},
    }.items()
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model").mkdir()
    for name, tensors in SHARDS.items():
        save_file(tensors, f"model/{name}")
    for name, text in TEXTS.items():
        Path("model", name).write_text(text)
    for name in "out.yaml", "out.npz":
        Path(name).write_text("old")


def import_with(name, data):
    """With other content in one file."""
    old = (path := Path("model", name)).read_bytes()
    path.write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
    try:
        return outcome("import", "model", "-o", "out.yaml", "--weights", "out.npz")
    finally:
        path.write_bytes(old)


@pytest.mark.parametrize("name", TEXTS)
def test_however_it_was_saved(name):
    specs = set()
    for save in str.encode, *SAVINGS.values():
        assert import_with(name, save(TEXTS[name])) is None
        specs.add(Path("out.yaml").read_text())
    assert len(specs) == 1


@pytest.mark.parametrize("name", [*TEXTS, "b.safetensors"])
def test_a_failed_download_is_named(name):
    cut = Path("model", name).read_bytes()[:-9]
    causes = {
        "Git LFS": LFS_POINTER,
        "web page": WEB_PAGE,
        "empty": b"",
        "cut short": cut,
    }
    for cause, data in causes.items():
        message = import_with(name, data)
        assert name in message and cause in message


REFUSED = {
    "1:8: error: the file is not readable": b'{"a": "\xe9"}',
    "1:106: error: the file passes the nesting limit": b'{"a": ' + b"[" * 5000,
    "2:1: error: this number passes the limit": b'{"a":\r\n' + b"9" * 5000 + b"}",
    "1:2: error: this key passes the limit": {"a" * 256: 1},
    "limit of 4,194,304 bytes": {"a": " " * 2**22},
    "limit of 200,000 texts": {"a": [[]] * 100_000},
    "limit of 1,000 settings": dict.fromkeys(range(1001)),
    "limit of 10,000 items": CONFIG | {"eos_token_id": [1] * 10_001},
    "its limit is 1,000": CONFIG | {"num_hidden_layers": 1001},
    "come from the config.json": CONFIG | {"num_key_value_heads": 3},
    "2:1: error: `head_dim` is 0": b'{"_a": {"head_dim": 2}, "model_type": "llama",\n'
    b'"head_dim": 0}',
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_config_is_refused(cause):
    assert cause in import_with("config.json", REFUSED[cause])


@pytest.mark.parametrize(
    "name", ["", "..", "../out.npz", "c", "\0", "\ud800", "c" * 999, 1]
)
def test_an_index_names_files_beside_it(name):
    assert f"{INDEX}:1:17: error" in import_with(INDEX, {"weight_map": {"w": name}})


@pytest.mark.parametrize(("name", "limit"), [("MAX_SHARDS", 1), ("MAX_TENSORS", 10)])
def test_the_limits_on_all_shards(name, limit, monkeypatch):
    monkeypatch.setattr(limits, name, limit)
    assert f"limit of {limit} " in outcome("import", "model")


@pytest.mark.parametrize("name", TEXTS)
def test_a_file_in_place_of_the_folder(name):
    assert "give the model's folder" in outcome("import", f"model/{name}")


def test_the_weights_stay_if_the_spec_cannot_be_written(monkeypatch):
    command = "import", "model", "--weights", "out.npz"
    assert "cannot write" in outcome(*command, "-o", "absent/out.yaml")
    assert "cannot write" in outcome(*command, "-o", "model/..")
    monkeypatch.setattr(sys, "stdout", None)
    assert "cannot write standard output" in outcome(*command)


@examples(40)
@given(st.sampled_from(list(TEXTS)), st.data())
def test_any_damage_is_harmless_or_refused(name, data):
    import_with(name, data.draw(damaged(TEXTS[name].encode())))


def settings_of(family):
    """The names of those that netgen reads."""
    Path("empty.json").write_text("{}")
    config = Settings(JsonFile(Path("empty.json")))
    config.pass_over = lambda keys: None
    FAMILIES[family].read(config, config)
    return sorted(config._heeded)


SCALARS = st.sampled_from(
    [None, True, -1, 0, 1, 3, 2**31 - 1, 2**31, 0.5, 5e-324, 1e29, float("nan"), "gelu"]
)
ROTARY = st.dictionaries(
    st.sampled_from("factor low_freq_factor high_freq_factor rope_theta".split()),
    SCALARS,
).map(lambda values: {"rope_type": "llama3"} | values)


@examples(40)
@given(st.sampled_from(list(FAMILIES)), st.data())
def test_any_settings_give_a_spec_or_are_refused(family, data):
    names = settings_of(family)
    config = {name: 1 for name in names if name.endswith(("_layers", "n_layer"))}
    values = SCALARS | st.lists(SCALARS, max_size=2) | ROTARY
    config |= data.draw(st.dictionaries(st.sampled_from(names), values, max_size=2))
    Path("model/config.json").write_text(json.dumps(config | {"model_type": family}))
    outcome("import", "model", "-o", "out.yaml")
