"""Recurrent cells that RETURNN lacks, as the unit of a loop or as a subnetwork in one."""

from __future__ import annotations

import typing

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


def rnn_unit(out_dim: Dim, nonlinearity: str = "tanh", **options: typing.Any) -> dict:
    function = tf_function_name(nonlinearity)
    state = formula_layer(f"{function}($input + $recurrent)", "input", "recurrent")
    return product_layers(out_dim, **options) | {"state": state}


def gru_unit(out_dim: Dim, nonlinearity: str = "tanh", **options: typing.Any) -> dict:
    """The form of cuDNN. RETURNN's own cell applies the reset gate earlier."""
    size = out_dim.dimension
    gates_dim = FeatureDim("gates", 3 * size)
    layers = product_layers(gates_dim, **options)
    layers["recurrent"]["with_bias"] = layers["input"]["with_bias"]
    for name in ("input", "recurrent"):
        for i, gate in enumerate("rzn"):
            bounds = i * size, (i + 1) * size
            layers[f"{name}_{gate}"] = slice_layer(name, gates_dim, out_dim, *bounds)
    reset = "tf.sigmoid($input_r + $recurrent_r)"
    update = "tf.sigmoid($input_z + $recurrent_z)"
    new = f"{tf_function_name(nonlinearity)}($input_n + $reset * $recurrent_n)"
    state = "$update * $prev_state + (1 - $update) * $new"
    return layers | {
        "reset": formula_layer(reset, "input_r", "recurrent_r"),
        "update": formula_layer(update, "input_z", "recurrent_z"),
        "new": formula_layer(new, "input_n", "reset", "recurrent_n"),
        "state": formula_layer(state, "update", "new", "prev:state"),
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
    **options: typing.Any,
) -> dict:
    """The variants of the LSTM that RETURNN's native one lacks."""
    inner_dim = cell_dim or out_dim
    size = inner_dim.dimension
    gates_dim = FeatureDim("gates", 4 * size)
    layers = product_layers(gates_dim, **options)
    layers["gates"] = formula_layer("$input + $recurrent", "input", "recurrent")
    for i, gate in enumerate("ifgo"):
        bounds = i * size, (i + 1) * size
        layers[gate] = slice_layer("gates", gates_dim, inner_dim, *bounds)
    if peepholes:
        layers |= peephole_layers(layers, inner_dim)

    function = tf_function_name(nonlinearity)
    cell = f"tf.sigmoid($i) * {function}($g) + tf.sigmoid($f) * $prev_cell"
    cell = clipped_formula(cell, cell_clip)
    hidden = f"tf.sigmoid($o) * {function}($new_cell)"
    state = "projection" if cell_dim else "hidden"
    return layers | {
        "training": {"class": "train_flag"},
        "new_cell": formula_layer(cell, "i", "g", "f", "prev:cell"),
        "hidden": formula_layer(hidden, "o", "new_cell"),
        "projection": {
            "class": "linear",
            "from": "hidden",
            "out_dim": out_dim,
            "with_bias": False,
            "forward_weights_init": layers["input"]["forward_weights_init"],
        },
        "new_state": formula_layer(clipped_formula(f"${state}", hidden_clip), state),
        "cell": zoneout_layer("cell", cell_zoneout),
        "state": zoneout_layer("state", hidden_zoneout),
        "output": {"class": "copy", "from": "state" if zoneout_result else "new_state"},
    }


def peephole_layers(gates: dict, cell_dim: Dim) -> dict:
    """The gates `i`, `f` and `o`, each with a share of the cell added."""
    rows_dim = FeatureDim("peepholes", 3)
    weight = {"class": "variable", "shape": [rows_dim, cell_dim], "param_name": "W"}
    layers: dict[str, dict] = {"peepholes": weight}
    for i, gate in enumerate("ifo"):
        cell = "new_cell" if gate == "o" else "prev:cell"
        plain = f"{gate}_plain"
        row = f"{gate}_row"
        layers[plain] = gates[gate]
        layers[row] = {
            "class": "gather",
            "from": "peepholes",
            "axis": rows_dim,
            "position": i,
        }
        formula = f"${plain} + ${row} * ${cell.replace(':', '_')}"
        layers[gate] = formula_layer(formula, plain, row, cell)
    return layers


def clipped_formula(formula: str, bound: float | None) -> str:
    return f"tf.clip_by_value({formula}, -{bound}, {bound})" if bound else formula


def zoneout_layer(name: str, rate: float) -> dict:
    """In training, a share `rate` of a state keeps its old value. Else it is their mix."""
    if not rate:
        return {"class": "copy", "from": f"new_{name}"}
    new = f"$new_{name}"
    old = f"$prev_{name}"
    drawn = f"tf.where(tf.random.uniform(tf.shape({new})) < {rate}, {old}, {new})"
    formula = f"tf.where($training, {drawn}, {rate} * {old} + {1 - rate} * {new})"
    return formula_layer(formula, f"new_{name}", f"prev:{name}", "training")
