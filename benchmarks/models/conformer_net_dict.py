"""A 12-block Conformer as RETURNN's users write it: one flat net dict of 390 layers."""

from typing import Any

NetDict = dict[str, dict[str, Any]]
MODEL, BLOCKS, LABELS = 512, 12, 1024


def document() -> dict[str, Any]:
    """The network, in the form that `netgen import` reads."""
    network: NetDict = {"front": {**_linear(MODEL), "from": "data"}}
    last = "front"
    for index in range(BLOCKS):
        last = _block(network, f"block{index + 1:02}", last)
    network["output"] = {"class": "softmax", "from": last, "n_out": LABELS}
    return {"extern_data": {"data": {"dim": 80}}, "network": network}


def _block(network: NetDict, name: str, x: str) -> str:
    x = _residual(network, f"{name}_ff1", x, _feed_forward())
    x = _residual(network, f"{name}_att", x, _attention())
    network[f"{name}_positions"] = {
        "class": "relative_positional_encoding",
        "from": f"{name}_att_norm",
        "n_out": MODEL // 8,
    }
    network[f"{name}_att_heads"]["key_shift"] = f"{name}_positions"
    x = _residual(network, f"{name}_conv", x, _convolution())
    x = _residual(network, f"{name}_ff2", x, _feed_forward())
    network[name] = {"class": "layer_norm", "from": x}
    return name


def _residual(network: NetDict, name: str, x: str, chain: NetDict) -> str:
    last = x
    for part, layer in {"norm": {"class": "layer_norm"}, **chain}.items():
        network[f"{name}_{part}"] = {**layer, "from": last}
        last = f"{name}_{part}"
    network[name] = {"class": "combine", "kind": "add", "from": [x, last]}
    return name


def _feed_forward() -> NetDict:
    return {
        "hidden": _linear(4 * MODEL),
        "swish": {"class": "activation", "activation": "swish"},
        "hidden_drop": _dropout(),
        "project": _linear(MODEL),
        "drop": _dropout(),
        "half": {"class": "eval", "eval": "0.5 * source(0)"},
    }


def _attention() -> NetDict:
    sizes = {"n_out": MODEL, "total_key_dim": MODEL, "num_heads": 8}
    return {
        "heads": {"class": "self_attention", "attention_dropout": 0.1, **sizes},
        "project": _linear(MODEL),
        "drop": _dropout(),
    }


def _convolution() -> NetDict:
    depthwise = {"filter_size": (31,), "padding": "same", "groups": MODEL}
    return {
        "gates": _linear(2 * MODEL),
        "glu": {"class": "gating", "activation": "identity"},
        "depthwise": {"class": "conv", "n_out": MODEL, **depthwise},
        "batch_norm": {"class": "batch_norm", "update_sample_only_in_training": True},
        "swish": {"class": "activation", "activation": "swish"},
        "project": _linear(MODEL),
        "drop": _dropout(),
    }


def _linear(size: int) -> dict[str, Any]:
    return {"class": "linear", "activation": None, "n_out": size}


def _dropout() -> dict[str, Any]:
    return {"class": "dropout", "dropout": 0.1}
