"""Hints for the names that RETURNN, Keras and PyTorch give to classes and options."""

from __future__ import annotations

import re
from collections.abc import Collection

from codegen.diagnostics import did_you_mean

# Each of our names, with what others call it. The first that a class has wins.
_OPTIONS = {
    "out_dim": "n_out units filters out_features out_channels hidden_size output_dim "
    "embedding_dim embed_dim d_model",
    "size": "kernel_size filter_size pool_size window_size",
    "stride": "strides",
    "dilation": "dilation_rate",
    "heads": "num_heads n_heads n_head nhead",
    "kv_heads": "num_key_value_heads num_kv_heads",
    "head_dim": "key_dim",
    "bias": "with_bias use_bias center",
    "weight_init": "forward_weights_init kernel_initializer embeddings_initializer",
    "recurrent_init": "recurrent_weights_init recurrent_initializer",
    "bias_init": "bias_initializer",
    "rate": "p dropout",
    "dropout": "attention_dropout att_dropout dropout_p",
    "epsilon": "eps",
    "causal": "is_causal use_causal_mask attention_left_only",
    "axis": "dim in_spatial_dim",
    "axes": "in_spatial_dims dropout_axis",
    "groups": "num_groups",
    "slope": "negative_slope alpha",
    "smoothing": "label_smoothing",
    "blank": "blank_index",
    "scale": "loss_scale",
    "max_steps": "max_seq_len",
}
_CLASSES = {
    "linear": "dense",
    "conv": "conv1d conv2d conv3d convolution",
    "transposed_conv": "convtranspose1d convtranspose2d conv1dtranspose conv2dtranspose",
    "pool": "maxpool maxpool1d maxpool2d maxpooling1d maxpooling2d avgpool avgpool1d "
    "avgpool2d averagepooling1d averagepooling2d",
    "lstm": "nativelstm nativelstm2",
    "self_attention": "multiheadattention",
    "concat": "cat concatenate",
}
_TWO_WAY = re.compile("bi?(lstm|gru|rnn)|bidirectional.*")
_TWO_WAY_HINT = (
    "use two `{}` layers, `fw` and `bw`, the second with `direction: -1`, "
    "and join them with `from: [fw, bw]`"
)
_INFERRED_HINT = "leave it out: it follows from the input's dims"
_ADVICE = {
    **dict.fromkeys(
        ("n_in", "in_features", "in_channels", "input_size"), _INFERRED_HINT
    ),
    **dict.fromkeys(("input_dim", "num_embeddings", "num_features"), _INFERRED_HINT),
    **dict.fromkeys(("normalized_shape", "batch_first"), _INFERRED_HINT),
    "num_layers": "`repeat: N` chains N layers",
    "go_backwards": "write `direction: -1`",
    "return_sequences": "the result is always a sequence; `last(x)` is its last frame",
    "initial_output": "did you mean `initial`?",
    "reuse_params": "did you mean `weights_of`?",
    "requires_grad": "did you mean `trainable`?",
    "dropout": 'drop out its input: `from: "dropout(x, rate=0.1)"`',
}


def class_hint(name: str, known: Collection[str]) -> str | None:
    """What to write in place of an unknown class or function."""
    plain = name.lower().replace("_", "")
    if plain == "prev":
        return "`prev:x` is the previous step's `x`"
    if two_way := _TWO_WAY.fullmatch(plain):
        # The closest name would be that of a one-way layer, and so another model.
        return _TWO_WAY_HINT.format("gru" if two_way[1] == "gru" else "lstm")
    return _translated(plain, _CLASSES, known) or did_you_mean(name, known)


def option_hint(name: str, owner: str, known: Collection[str]) -> str | None:
    """What to write in place of an option that the class or module `owner` lacks."""
    if name == "bidirectional" and "direction" in known:
        return _TWO_WAY_HINT.format(owner)
    guess = did_you_mean(name, known)
    if owner == "python" and "kwargs" in known:
        return guess or f"to pass it to the function, write `kwargs: {{{name}: ...}}`"
    return _translated(name, _OPTIONS, known) or _ADVICE.get(name) or guess


def _translated(name: str, table: dict[str, str], known: Collection[str]) -> str | None:
    for ours, theirs in table.items():
        if ours in known and name in theirs.split():
            return f"did you mean `{ours}`?"
    return None
