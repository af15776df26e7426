"""For each family, the values that its spec's template takes from `config.json`.

The defaults are those of `transformers`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from codegen.huggingface.settings import Settings

Values = dict[str, Any]
MAX_CONVOLUTIONS, MAX_SCALED_HEAD = 100, 4096
_SPEC_AUGMENT = """apply_spec_augment mask_time_prob mask_time_length mask_time_min_masks
    mask_feature_prob mask_feature_length mask_feature_min_masks"""
_OF_CLASSIFIERS = "use_weighted_layer_sum classifier_proj_size classifier_dropout"


class Family(NamedTuple):
    """One kind of model.

    Attributes:
        read: From the model's settings and those for generation.
        head: Their weight that may be tied to the `embedding`.
    """

    architecture: str
    template: str
    read: Callable[[Settings, Settings], Values]
    head: str = ""
    embedding: str = ""


def _labels(key: str, default: list[int], vocab: int, *files: Settings) -> list[int]:
    """The last file that has it wins. A label outside the vocabulary is never chosen."""
    for settings in files:
        is_none = key in settings.values and settings.values[key] is None
        default = settings.wholes(
            key, [] if is_none and settings is files[0] else default, -1
        )
    return [label for label in default if 0 <= label < vocab]


def _llama(config: Settings, generation: Settings, is_qwen: bool = False) -> Values:
    vocab = config.whole("vocab_size", 151936 if is_qwen else 32000)
    model, heads = config.whole("hidden_size", 4096), config.whole(
        "num_attention_heads", 32
    )
    head_dim = config.whole("head_dim", model // heads)
    config.pass_over(
        "pretraining_tp is_llama_config max_window_layers max_position_embeddings"
    )
    if is_qwen:  # for which only `use_sliding_window` turns it on
        config.pass_over("sliding_window")
    else:
        config.require(sliding_window=None)
    config.require(rope_interleaved=False, partial_rotary_factor=1, use_mrope=False)
    config.require(use_sliding_window=False, original_max_position_embeddings=None)
    layers = config.layers("num_hidden_layers", 32)
    config.get("layer_types", None, _are_all_full, "only `full_attention`")
    has_no_kv_heads = "num_key_value_heads" not in config.values
    att_bias = is_qwen or config.flag("attention_bias", False)
    return {
        "vocab": vocab,
        "model": model,
        "layers": layers,
        "heads": heads,
        "kv_heads": config.whole(
            "num_key_value_heads", 32 if is_qwen and has_no_kv_heads else heads
        ),
        "head_dim": head_dim,
        "ff": config.whole("intermediate_size", 22016 if is_qwen else 11008),
        "activation": config.activation("hidden_act", "silu"),
        "epsilon": config.number("rms_norm_eps", 1e-6),
        "att_bias": att_bias,
        "output_bias": att_bias and not is_qwen,
        "ff_bias": not is_qwen and config.flag("mlp_bias", False),
        "att_dropout": config.rate("attention_dropout", 0),
        "max_length": None,
        "is_tied": config.flag("tie_word_embeddings", False),
        "ends": _labels(
            "eos_token_id", [] if is_qwen else [2], vocab, config, generation
        ),
        **_rotary(config, head_dim),
    }


def _are_all_full(kinds: Any) -> bool:
    return isinstance(kinds, list) and all(kind == "full_attention" for kind in kinds)


def _rotary(config: Settings, head_dim: int) -> Values:
    old, new = config.section("rope_scaling"), config.section("rope_parameters")
    rope = old if old.values else new
    base = rope.number("rope_theta", config.number("rope_theta", 10000, 1), 1)
    kinds = ("default", "linear", "llama3")
    if any(rope.values.get(key) not in (None, *kinds) for key in ("rope_type", "type")):
        key = "rope_scaling" if rope is old else "rope_parameters"
        raise config.error(
            key, "netgen translates only `default`, `linear` and `llama3`"
        )
    kind = rope.word("rope_type", rope.word("type", "default", kinds), kinds)
    rope.require(partial_rotary_factor=1)
    factor = 1 if kind == "default" else rope.number("factor", 1, 1)
    if kind != "llama3":
        return {"rotary_base": base, "rotary_factors": [factor] * (factor != 1)}
    low, high = rope.number("low_freq_factor", 1), rope.number("high_freq_factor", 4)
    if head_dim > MAX_SCALED_HEAD:
        raise config.error("head_dim", f"its limit is {MAX_SCALED_HEAD}")
    if high <= low:
        raise rope.error("high_freq_factor", "it must be above `low_freq_factor`")
    longest = config.whole("max_position_embeddings", 2048)
    context = rope.whole("original_max_position_embeddings", longest)
    factors = []
    for pair in range(head_dim // 2):
        # Pairs that turn often within the first context keep their rate.
        turns = context * base ** (-2 * pair / head_dim) / (2 * math.pi)
        kept = min(max((turns - low) / (high - low), 0), 1)
        factors.append(round(max(1 / ((1 - kept) / factor + kept), 1), 9))
    return {"rotary_base": base, "rotary_factors": factors}


def _gpt2(config: Settings, generation: Settings) -> Values:
    vocab, model = config.whole("vocab_size", 50257), config.whole("n_embd", 768)
    config.require(scale_attn_by_inverse_layer_idx=False)
    config.pass_over("""n_ctx reorder_and_upcast_attn summary_type summary_use_proj
        summary_activation summary_proj_to_labels summary_first_dropout""")
    return {
        "vocab": vocab,
        "model": model,
        "layers": config.layers("n_layer", 12),
        "heads": config.whole("n_head", 12),
        "ff": config.whole("n_inner", 4 * model),
        "activation": config.activation("activation_function", "gelu_new"),
        "epsilon": config.number("layer_norm_epsilon", 1e-5),
        "is_scaled": config.flag("scale_attn_weights", True),
        "dropout": config.rate("resid_pdrop", 0.1),
        "embed_dropout": config.rate("embd_pdrop", 0.1),
        "att_dropout": config.rate("attn_pdrop", 0.1),
        "max_length": config.whole("n_positions", 1024),
        "is_tied": config.flag("tie_word_embeddings", True),
        "ends": _labels("eos_token_id", [50256], vocab, config, generation),
    }


def _t5(config: Settings, generation: Settings) -> Values:
    vocab, layers = config.whole("vocab_size", 32128), config.layers("num_layers", 6)
    config.pass_over(f"n_positions initializer_factor {_OF_CLASSIFIERS}")
    plain = ("relu", "gelu", "gelu_new", "silu", "swish")
    kind = config.word(
        "feed_forward_proj", "relu", (*plain, *(f"gated-{x}" for x in plain))
    )
    usual = "gelu_new" if kind == "gated-gelu" else kind.removeprefix("gated-")
    is_tied = config.flag("tie_word_embeddings", True)
    return {
        "vocab": vocab,
        "model": config.whole("d_model", 512),
        "layers": layers,
        "decoder_layers": config.layers("num_decoder_layers", layers),
        "heads": config.whole("num_heads", 8),
        "head_dim": config.whole("d_kv", 64),
        "ff": config.whole("d_ff", 2048),
        "is_gated": config.flag("is_gated_act", kind.startswith("gated-")),
        "activation": config.activation("dense_act_fn", usual),
        "buckets": config.whole("relative_attention_num_buckets", 32),
        "max_distance": config.whole("relative_attention_max_distance", 128),
        "epsilon": config.number("layer_norm_epsilon", 1e-6),
        "dropout": config.rate("dropout_rate", 0.1),
        "is_tied": is_tied,
        "is_scaled": config.flag("scale_decoder_outputs", is_tied),
        "max_length": None,
        "ends": _labels("eos_token_id", [1], vocab, config, generation),
    }


def _whisper(config: Settings, generation: Settings) -> Values:
    vocab = config.whole("vocab_size", 51865)
    # `transformers` reads `scale_embedding`, and then does not use it.
    config.pass_over(f"""init_std num_hidden_layers median_filter_width scale_embedding
        {_SPEC_AUGMENT} {_OF_CLASSIFIERS}""")
    stacks = {
        side: {
            "layers": config.layers(f"{side}_layers", 4),
            "heads": config.whole(f"{side}_attention_heads", 6),
            "ff": config.whole(f"{side}_ffn_dim", 1536),
            "layer_drop": config.rate(f"{side}_layerdrop", 0),
        }
        for side in ("encoder", "decoder")
    }
    return {
        **stacks,
        "vocab": vocab,
        "model": config.whole("d_model", 384),
        "mel": config.whole("num_mel_bins", 80),
        "activation": config.activation("activation_function", "gelu"),
        "dropout": config.rate("dropout", 0),
        "att_dropout": config.rate("attention_dropout", 0),
        "ff_dropout": config.rate("activation_dropout", 0),
        "max_frames": config.whole("max_source_positions", 1500),
        "max_length": config.whole("max_target_positions", 448),
        "is_tied": config.flag("tie_word_embeddings", True),
        "ends": _labels("eos_token_id", [50256], vocab, config, generation),
        "suppressed": _labels("suppress_tokens", [], vocab, config, generation),
        "suppressed_first": _labels(
            "begin_suppress_tokens", [], vocab, config, generation
        ),
    }


def _wav2vec2(config: Settings, generation: Settings) -> Values:
    config.require(add_adapter=False, adapter_attn_dim=None)
    config.pass_over(
        f"""{_SPEC_AUGMENT} {_OF_CLASSIFIERS} eos_token_id ctc_loss_reduction
        ctc_zero_infinity adapter_kernel_size adapter_stride num_adapter_layers
        output_hidden_size num_feat_extract_layers feat_extract_dropout hidden_dropout_prob
        feat_quantizer_dropout num_codevectors_per_group num_codevector_groups codevector_dim
        contrastive_logits_temperature num_negatives proj_codevector_dim diversity_loss_weight
        tdnn_dim tdnn_kernel tdnn_dilation xvector_output_dim tie_word_embeddings"""
    )
    widths = config.wholes("conv_dim", [512] * 7)
    sizes = config.wholes("conv_kernel", [10, 3, 3, 3, 3, 2, 2])
    strides = config.wholes("conv_stride", [5, 2, 2, 2, 2, 2, 2])
    if not 0 < len(widths) == len(sizes) == len(strides) <= MAX_CONVOLUTIONS:
        problem = f"it, `conv_kernel` and `conv_stride` need one length, up to a limit of {MAX_CONVOLUTIONS}"
        raise config.error("conv_dim", problem)
    return {
        "vocab": config.whole("vocab_size", 32),
        "model": config.whole("hidden_size", 768),
        "layers": config.layers("num_hidden_layers", 12),
        "heads": config.whole("num_attention_heads", 12),
        "ff": config.whole("intermediate_size", 3072),
        "activation": config.activation("hidden_act", "gelu"),
        "epsilon": config.number("layer_norm_eps", 1e-5),
        "convolutions": list(zip(widths, sizes, strides, strict=True)),
        "conv_bias": config.flag("conv_bias", False),
        "conv_norm": config.word("feat_extract_norm", "group", ("group", "layer")),
        "conv_activation": config.activation("feat_extract_activation", "gelu"),
        "position_size": config.whole("num_conv_pos_embeddings", 128),
        "position_groups": config.whole("num_conv_pos_embedding_groups", 16),
        "norms_first": config.flag("do_stable_layer_norm", False),
        "dropout": config.rate("hidden_dropout", 0.1),
        "att_dropout": config.rate("attention_dropout", 0.1),
        "ff_dropout": config.rate("activation_dropout", 0.1),
        "projection_dropout": config.rate("feat_proj_dropout", 0),
        "final_dropout": config.rate("final_dropout", 0.1),
        "layer_drop": config.rate("layerdrop", 0.1),
        "blank": config.whole("pad_token_id", 0, least=0),
    }


_OF_LLAMA = "lm_head.weight", "model.embed_tokens.weight"
FAMILIES = {
    "gpt2": Family(
        "GPT2LMHeadModel", "gpt2", _gpt2, "lm_head.weight", "transformer.wte.weight"
    ),
    "llama": Family("LlamaForCausalLM", "llama", _llama, *_OF_LLAMA),
    "qwen2": Family(
        "Qwen2ForCausalLM", "llama", partial(_llama, is_qwen=True), *_OF_LLAMA
    ),
    "t5": Family(
        "T5ForConditionalGeneration", "t5", _t5, "lm_head.weight", "shared.weight"
    ),
    "wav2vec2": Family("Wav2Vec2ForCTC", "wav2vec2", _wav2vec2),
    "whisper": Family(
        "WhisperForConditionalGeneration",
        "whisper",
        _whisper,
        "proj_out.weight",
        "model.decoder.embed_tokens.weight",
    ),
}
