"""Small random models of each family give what `transformers` gives."""

import json

import numpy as np
import pytest
import torch

from codegen.commands.main import main
from tests.huggingface.peers import (
    assert_same_greedy_tokens,
    assert_same_logits,
    imported,
    ours,
    with_lens,
)

transformers = pytest.importorskip("transformers")
LLAMA = {
    "vocab_size": 13,
    "hidden_size": 16,
    "intermediate_size": 12,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}
LONG_CONTEXT = {
    "rope_type": "llama3",
    "rope_theta": 50.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
T5 = {
    "vocab_size": 13,
    "d_model": 8,
    "d_kv": 3,
    "d_ff": 10,
    "num_layers": 2,
    "num_heads": 2,
    "relative_attention_num_buckets": 8,
    "relative_attention_max_distance": 6,
    "decoder_start_token_id": 3,
}
WHISPER = {
    "vocab_size": 13,
    "num_mel_bins": 5,
    "d_model": 8,
    "max_source_positions": 6,
    "encoder_layers": 2,
    "decoder_layers": 3,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 6,
    "decoder_ffn_dim": 10,
    **dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), 12),
    "decoder_start_token_id": 3,
    "suppress_tokens": [1, 5],
    "begin_suppress_tokens": [2, 4, 6, 7, 12],
}
WAV2VEC2 = {
    "vocab_size": 6,
    "hidden_size": 8,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 10,
    "conv_dim": [4, 6, 6],
    "conv_kernel": [5, 3, 2],
    "conv_stride": [3, 2, 1],
    "num_conv_pos_embeddings": 4,
    "num_conv_pos_embedding_groups": 2,
    "layer_norm_eps": 0.01,
}
GPT2 = {"vocab_size": 13, "n_embd": 8, "n_layer": 2, "n_head": 2, "n_positions": 20}
CASES = {
    "llama": (
        "LlamaForCausalLM",
        LLAMA | {"tie_word_embeddings": True, "max_position_embeddings": 9},
    ),
    "llama3": (
        "LlamaForCausalLM",
        LLAMA
        | {
            "head_dim": 8,
            "attention_bias": True,
            "mlp_bias": True,
            "hidden_act": "gelu",
        }
        | {"rope_parameters": LONG_CONTEXT, "eos_token_id": [2, 9]},
    ),
    "qwen2": (
        "Qwen2ForCausalLM",
        LLAMA
        | {
            "rope_parameters": {"rope_type": "linear", "factor": 2.0, "rope_theta": 9.0}
        },
    ),
    "gpt2": ("GPT2LMHeadModel", GPT2 | {"layer_norm_epsilon": 0.01}),
    "gpt2_untied": (
        "GPT2LMHeadModel",
        GPT2
        | {"tie_word_embeddings": False, "scale_attn_weights": False, "n_inner": 5},
    ),
    "t5": ("T5ForConditionalGeneration", T5),
    "t5_gated": (
        "T5ForConditionalGeneration",
        T5
        | {
            "feed_forward_proj": "gated-gelu",
            "tie_word_embeddings": False,
            "num_decoder_layers": 1,
        },
    ),
    "whisper": ("WhisperForConditionalGeneration", WHISPER | {"scale_embedding": True}),
    "wav2vec2": ("Wav2Vec2ForCTC", WAV2VEC2),
    "wav2vec2_stable": (
        "Wav2Vec2ForCTC",
        WAV2VEC2
        | {
            "do_stable_layer_norm": True,
            "feat_extract_norm": "layer",
            "conv_bias": True,
        }
        | {"num_conv_pos_embeddings": 5},
    ),
}


def random_peer(case):
    name, settings = CASES[case]
    kind = getattr(transformers, name)
    torch.manual_seed(0)
    peer = kind(kind.config_class(**settings)).eval().requires_grad_(False)
    for weight in peer.parameters():
        weight.normal_(0, 0.5)
    return peer


def inputs_for(peer):
    ids = torch.tensor([[3, 8, 8, 0, 11, 4, 7]])
    return {
        "t5": {"input_ids": ids, "decoder_input_ids": ids[:, :4]},
        "whisper": {
            "input_features": torch.randn([1, 5, 12]),
            "decoder_input_ids": ids[:, :3],
        },
        "wav2vec2": {"input_values": torch.randn([1, 60])},
    }.get(peer.config.model_type, {"input_ids": ids})


@pytest.mark.parametrize("case", CASES)
def test_logits_tokens_and_loss(case, tmp_path, capfd):
    peer = random_peer(case)
    peer.save_pretrained(tmp_path / "theirs", max_shard_size="2KB")
    capfd.readouterr()
    files, inputs = imported(tmp_path / "theirs", tmp_path), inputs_for(peer)
    assert not capfd.readouterr().err
    for target in "torch", "tensorflow":
        if "input_values" in inputs:
            model, labels = ours(target, *files), {"labels": torch.tensor([[1, 3, 3]])}
            assert_same_logits(model, peer, inputs, 1e-4)
            (loss,) = model.losses(**with_lens(inputs | labels)).values()
            expected = peer(**inputs, **labels).loss
        else:
            model = ours(target, *files, max_new_tokens=6)
            logits, _ = assert_same_logits(model, peer, inputs, 2e-4)
            assert_same_greedy_tokens(model, peer, inputs, 6)
            (loss,) = model.losses(**with_lens(inputs)).values()
            ids = inputs.get("decoder_input_ids", inputs.get("input_ids"))[0]
            scores = torch.tensor(logits[0, :-1]).log_softmax(-1)
            expected = -scores.gather(1, ids[1:, None]).sum()
        assert float(loss.total) == pytest.approx(float(expected), 1e-4)


@pytest.mark.parametrize("case", CASES)
def test_the_weights_go_home(case, tmp_path):
    peer = random_peer(case)
    peer.save_pretrained(folder := tmp_path / "theirs")
    spec, weights = imported(folder, tmp_path)
    (file := folder / "model.safetensors").unlink()
    name = f"netgen:{peer.config.model_type}"
    assert main(["convert", str(spec), str(weights), str(file), "--map", name]) == 0
    inputs = inputs_for(peer)
    again = type(peer).from_pretrained(folder)(**inputs).logits
    torch.testing.assert_close(again, peer(**inputs).logits, atol=1e-4, rtol=0)


def test_bfloat16_and_adapters(tmp_path):
    peer = random_peer("llama").bfloat16()
    peer.save_pretrained(tmp_path / "theirs")
    spec, weights = imported(tmp_path / "theirs", tmp_path)
    embedding = np.load(weights)["decoder.embed.weight"]
    np.testing.assert_array_equal(embedding, peer.model.embed_tokens.weight.float())
    assert main(["hash", str(spec), "--set", "adapters=dict(rank=2)"]) == 0


def edit_config(**changes):
    def edit(folder):
        file = folder / "config.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | changes, indent=2))

    return edit


def edit_weights(change):
    def edit(folder):
        from safetensors.numpy import load_file, save_file

        change(arrays := load_file(folder / "model.safetensors"))
        save_file(arrays, folder / "model.safetensors")

    return edit


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (edit_config(model_type="bert"), "does not know that family"),
        (edit_config(architectures=["LlamaModel"]), "`architectures` is"),
        (edit_config(rope_parameters={"rope_type": "yarn"}), "`rope_parameters` is"),
        (edit_config(rope_scaling={"type": "dynamic"}), "`rope_scaling` is"),
        (edit_config(use_sliding_window=True), "`use_sliding_window` is true"),
        (edit_config(sliding_window=2), "`sliding_window` is 2"),
        (edit_config(original_max_position_embeddings=4), "does not translate"),
        (
            edit_weights(
                lambda x: x.update({"model.norm.weight": np.ones(16, "int8")})
            ),
            "quantised",
        ),
        (edit_config(hidden_act="relu2"), "`hidden_act` is"),
        (edit_config(quantization_config={"bits": 4}), "`quantization_config`"),
        (edit_config(hidden_size="16"), "expected a whole number"),
        (edit_config(intermediate_size=11), "has the shape [16, 12], but"),
        (edit_config(num_hidden_layers=1), "is left over"),
        (edit_config(tie_word_embeddings=False), "lm_head.weight is missing"),
        (
            edit_weights(lambda x: x.pop("model.norm.weight")),
            "model.norm.weight is missing",
        ),
        (edit_weights(lambda x: x.update(extra=np.ones(1))), "extra is left over"),
        (lambda folder: (folder / "model.safetensors").write_text("x"), "cannot read"),
        (
            lambda folder: (folder / "model.safetensors").unlink(),
            "has no model.safetensors",
        ),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json:1:2"),
        (lambda folder: (folder / "config.json").unlink(), "config.json"),
    ],
)
def test_nothing_is_written_after_an_error(edit, words, tmp_path, capfd):
    random_peer("llama").save_pretrained(folder := tmp_path / "theirs")
    edit(folder)
    spec, weights = str(tmp_path / "m.yaml"), str(tmp_path / "m.npz")
    assert main(["import", str(folder), "-o", spec, "--weights", weights]) == 2
    assert words in capfd.readouterr().err and list(tmp_path.iterdir()) == [folder]


def test_another_name_for_a_setting_must_agree(tmp_path, capfd):
    random_peer("gpt2").save_pretrained(tmp_path)
    for heads, status in (2, 0), (4, 2):
        edit_config(num_attention_heads=heads)(tmp_path)
        assert main(["import", str(tmp_path)]) == status
    assert "`num_attention_heads` is 4" in capfd.readouterr().err


def test_suppressed_tokens_leave_the_scores_of_the_others(tmp_path):
    (peer := random_peer("whisper")).save_pretrained(tmp_path / "theirs")
    files, inputs = imported(tmp_path / "theirs", tmp_path), inputs_for(peer)
    model = ours("torch", *files, max_new_tokens=1)
    found = model.search(**with_lens(inputs), beam_size=3)
    expected = peer(**inputs).logits[0, -1].log_softmax(-1)[found["decoder"][0, :, 0]]
    torch.testing.assert_close(found["decoder_scores"][0], expected, atol=1e-4, rtol=0)
