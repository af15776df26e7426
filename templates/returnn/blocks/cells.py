"""Recurrent cells that RETURNN lacks, as the unit of a loop or as a subnetwork in one."""

from __future__ import annotations

from typing import Any

from returnn.tf.util.data import Dim, FeatureDim

from codegen.templates.returnn.blocks.basics import formula_layer
from codegen.templates.returnn.blocks.selection import slice_layer


def cell_layers(
    out_dim: Dim,
    gates_dim: Dim,
    bias: bool = True,
    weight_init: str | float = "glorot_uniform",
    recurrent_init: str | float = "glorot_uniform",
    bias_init: str | float = 0.0,
) -> dict:
    """The products of the input and of the state."""
    linear = {"class": "linear", "out_dim": gates_dim}
    return {
        "input": {
            **linear,
            "from": "data",
            "with_bias": bias,
            "forward_weights_init": weight_init,
            "bias_init": bias_init,
        },
        "recurrent": {
            **linear,
            "from": "prev:state",
            "with_bias": False,
            "forward_weights_init": recurrent_init,
        },
        "output": {"class": "copy", "from": "state"},
    }


def rnn_unit(out_dim: Dim, nonlinearity: str = "tanh", **options: Any) -> dict:
    function = "tf.identity" if nonlinearity == "identity" else f"tf.nn.{nonlinearity}"
    state = formula_layer(f"{function}({{0}} + {{1}})", "input", "recurrent")
    return cell_layers(out_dim, out_dim, **options) | {"state": state}


def gru_unit(out_dim: Dim, nonlinearity: str = "tanh", **options: Any) -> dict:
    """The form of cuDNN. RETURNN's own cell applies the reset gate earlier."""
    size, gates_dim = out_dim.dimension, FeatureDim("gates", 3 * out_dim.dimension)
    layers = cell_layers(out_dim, gates_dim, **options)
    layers["recurrent"]["with_bias"] = layers["input"]["with_bias"]
    for name in ("input", "recurrent"):
        for i, gate in enumerate("rzn"):
            bounds = i * size, (i + 1) * size
            layers[f"{name}_{gate}"] = slice_layer(name, gates_dim, out_dim, *bounds)
    function = "tf.identity" if nonlinearity == "identity" else f"tf.nn.{nonlinearity}"
    candidate = f"{function}({{0}} + {{1}} * {{2}})"
    return layers | {
        "reset": formula_layer("tf.sigmoid({0} + {1})", "input_r", "recurrent_r"),
        "update": formula_layer("tf.sigmoid({0} + {1})", "input_z", "recurrent_z"),
        "new": formula_layer(candidate, "input_n", "reset", "recurrent_n"),
        "state": formula_layer(
            "{0} * {2} + (1 - {0}) * {1}", "update", "new", "prev:state"
        ),
    }
