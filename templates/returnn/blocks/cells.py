"""Recurrent cells that RETURNN lacks, as the unit of a loop or as a subnetwork in one."""

from __future__ import annotations

from typing import Any

from returnn.tf.util.data import Dim, FeatureDim, single_step_dim

from codegen.templates.returnn.blocks.basics import formula_layer, subnetwork_layer
from codegen.templates.returnn.blocks.selection import slice_layer


def cell_layer(source: str, axis: Dim, unit: dict) -> dict:
    """Runs a cell, whose input is `x`, along `axis`, or as one step of a loop."""
    if axis is single_step_dim:
        return subnetwork_layer({"x": source}, unit)
    frame = {"class": "rec_unstack", "from": f"base:{source}"}
    return {"class": "rec", "from": [], "axis": axis, "unit": {"x": frame, **unit}}


def product_layers(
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
            "from": "x",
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


def tf_function_name(nonlinearity: str) -> str:
    return "tf.identity" if nonlinearity == "identity" else f"tf.nn.{nonlinearity}"


def rnn_unit(out_dim: Dim, nonlinearity: str = "tanh", **options: Any) -> dict:
    function = tf_function_name(nonlinearity)
    state = formula_layer(f"{function}({{0}} + {{1}})", "input", "recurrent")
    return product_layers(out_dim, **options) | {"state": state}


def gru_unit(out_dim: Dim, nonlinearity: str = "tanh", **options: Any) -> dict:
    """The form of cuDNN. RETURNN's own cell applies the reset gate earlier."""
    size, gates_dim = out_dim.dimension, FeatureDim("gates", 3 * out_dim.dimension)
    layers = product_layers(gates_dim, **options)
    layers["recurrent"]["with_bias"] = layers["input"]["with_bias"]
    for name in ("input", "recurrent"):
        for i, gate in enumerate("rzn"):
            bounds = i * size, (i + 1) * size
            layers[f"{name}_{gate}"] = slice_layer(name, gates_dim, out_dim, *bounds)
    function = tf_function_name(nonlinearity)
    candidate = f"{function}({{0}} + {{1}} * {{2}})"
    return layers | {
        "reset": formula_layer("tf.sigmoid({0} + {1})", "input_r", "recurrent_r"),
        "update": formula_layer("tf.sigmoid({0} + {1})", "input_z", "recurrent_z"),
        "new": formula_layer(candidate, "input_n", "reset", "recurrent_n"),
        "state": formula_layer(
            "{0} * {2} + (1 - {0}) * {1}", "update", "new", "prev:state"
        ),
    }


def lstm_unit(
    out_dim: Dim,
    cell_dim: Dim | None = None,
    nonlinearity: str = "tanh",
    peepholes: bool = False,
    cell_clip: float | None = None,
    hidden_clip: float | None = None,
    cell_zoneout: float = 0.0,
    hidden_zoneout: float = 0.0,
    zoneout_result: bool = True,
    **options: Any,
) -> dict:
    """The variants of the LSTM that RETURNN's native one lacks."""
    inner = cell_dim or out_dim
    size, gates_dim = inner.dimension, FeatureDim("gates", 4 * inner.dimension)
    function = tf_function_name(nonlinearity)
    layers = product_layers(gates_dim, **options)
    layers["gates"] = formula_layer("{0} + {1}", "input", "recurrent")
    for i, gate in enumerate("ifgo"):
        layers[gate] = slice_layer("gates", gates_dim, inner, i * size, (i + 1) * size)
    if peepholes:
        rows = FeatureDim("peepholes", 3)
        layers["peepholes"] = {
            "class": "variable",
            "shape": [rows, inner],
            "param_name": "W",
        }
        for i, (gate, cell) in enumerate(
            [("i", "prev:cell"), ("f", "prev:cell"), ("o", "new_cell")]
        ):
            layers[f"{gate}_row"] = {
                "class": "gather",
                "from": "peepholes",
                "axis": rows,
                "position": i,
            }
            layers[f"{gate}_plain"] = layers[gate]
            layers[gate] = formula_layer(
                "{0} + {1} * {2}", f"{gate}_plain", f"{gate}_row", cell
            )

    def clipped(formula: str, bound: float | None) -> str:
        return f"tf.clip_by_value({formula}, -{bound}, {bound})" if bound else formula

    def zoned_out(name: str, rate: float) -> dict:
        if not rate:
            return {"class": "copy", "from": f"new_{name}"}
        drawn = f"tf.where(tf.random.uniform(tf.shape({{0}})) < {rate}, {{1}}, {{0}})"
        formula = f"tf.where({{2}}, {drawn}, {rate} * {{1}} + {1 - rate} * {{0}})"
        return formula_layer(formula, f"new_{name}", f"prev:{name}", "training")

    cell = f"tf.sigmoid({{0}}) * {function}({{1}}) + tf.sigmoid({{2}}) * {{3}}"
    return layers | {
        "training": {"class": "train_flag"},
        "new_cell": formula_layer(clipped(cell, cell_clip), "i", "g", "f", "prev:cell"),
        "hidden": formula_layer(
            f"tf.sigmoid({{0}}) * {function}({{1}})", "o", "new_cell"
        ),
        "projection": {
            "class": "linear",
            "from": "hidden",
            "out_dim": out_dim,
            "with_bias": False,
            "forward_weights_init": layers["input"]["forward_weights_init"],
        },
        "new_state": formula_layer(
            clipped("{0}", hidden_clip), "projection" if cell_dim else "hidden"
        ),
        "cell": zoned_out("cell", cell_zoneout),
        "state": zoned_out("state", hidden_zoneout),
        "output": {"class": "copy", "from": "state" if zoneout_result else "new_state"},
    }
