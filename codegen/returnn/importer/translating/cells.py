"""RETURNN's recurrent cells as our recurrent classes, with their weights."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from codegen.layers import CLASSES
from codegen.returnn.importer.problems import Unsupported
from codegen.returnn.importer.reading.option_forms import COUNT
from codegen.returnn.importer.reading.options import Options
from codegen.returnn.importer.variables import Array, Convert, Variables

# Gate orders, as letters: input, forget, candidate (g), output.
_OUR_ORDER, _NATIVE_ORDER, _TENSORFLOW_ORDER = "ifgo", "gifo", "igfo"
_ACTIVATIONS = {name: name for name in ("tanh", "relu", "sigmoid", "identity")}
_ACTIVATIONS["linear"] = "identity"
_FIRST_VERSION_WITH_ZONEOUT_RESULT = 17


@dataclass(frozen=True)
class Cell:
    """A cell as a layer of ours.

    Attributes:
        options: All but `from`, `out_dim` and `direction`.
        convert: Gives our weights by name, from the variables of the cell's layer.
        adds_forget_bias: Whether our `bias` holds what RETURNN adds at each step.
    """

    class_name: str
    options: dict[str, Any]
    out_size: int
    convert: Convert
    adds_forget_bias: bool = False


def _activation(given: Options) -> str:
    value = given.raw("activation") or "tanh"
    name = str(value.get("$python") if isinstance(value, dict) else value)
    if name not in _ACTIVATIONS:
        raise Unsupported(f"a cell cannot have the activation `{name}`")
    return _ACTIVATIONS[name]


def translate_cell(
    unit: str,
    given: Options,
    *,
    n_out: int,
    layer_class: str,
    scope: str,
    behavior_version: int = 0,
) -> Cell:
    """The cell `unit` of a `rec` or an `rnn_cell`. Raises `Unsupported`.

    Args:
        given: Its `unit_opts`.
        scope: What the name scope of its variables adds to that of its layer.
    """
    name = str(unit).lower()
    if name in ("lstmblock", "lstmblockfused", "cudnnlstm"):
        name = "standardlstm" if layer_class == "rnn_cell" else "nativelstm2"
    if name not in _CELLS:
        raise Unsupported(f"the cell `{unit}` has no counterpart")
    given.pass_over("dropout_seed", because="our masks have seeds of their own")
    given.pass_over(
        "dtype", "reuse", "state_is_tuple", because="they are TensorFlow's bookkeeping"
    )
    given.pass_over(
        "num_proj_shards", "num_unit_shards", because="a checkpoint joins the shards"
    )
    if name == "zoneoutlstm":
        is_usual = behavior_version >= _FIRST_VERSION_WITH_ZONEOUT_RESULT
        cell = _zoneout_lstm(given, n_out, is_usual)
    else:
        cell = _CELLS[name](given, n_out)
    defaults = CLASSES[cell.class_name].defaults
    return Cell(
        cell.class_name,
        {key: x for key, x in cell.options.items() if x != defaults[key]},
        cell.out_size,
        lambda found: cell.convert(found.inside(scope)),
        cell.adds_forget_bias,
    )


def _native_lstm(given: Options, size: int) -> Cell:
    if given.number("forget_bias", 0.0):
        raise Unsupported("a native LSTM takes no `forget_bias`, in RETURNN either")
    given.lose("rec_weight_dropout_shape")
    options = {"recurrent_weight_dropout": given.number("rec_weight_dropout", 0.0)}

    def convert(found: Variables) -> dict[str, Array]:
        # RETURNN's loader takes either kind of variables for the other.
        if "W" not in found and "lstm_cell/kernel" in found:
            return _stacked_weights(found, "lstm_cell", size)
        return _native_weights(found)

    return Cell("lstm", options, size, convert)


def _native_weights(found: Variables) -> dict[str, Array]:
    names = {"W": "weight", "W_re": "recurrent_weight", "b": "bias"}
    return {new: _reordered(found[x], _NATIVE_ORDER) for x, new in names.items()}


def _stacked_weights(found: Variables, scope: str, size: int) -> dict[str, Array]:
    weights = _unstacked(_reordered(found[f"{scope}/kernel"]), size)
    return weights | {"bias": _reordered(found[f"{scope}/bias"])}


def _low_memory_lstm(given: Options, size: int) -> Cell:
    def convert(found: Variables) -> dict[str, Array]:
        kernel, bias = (_reordered(found[x], _NATIVE_ORDER) for x in ("W", "b"))
        return {**_unstacked(kernel, size), "bias": bias}

    return Cell("lstm", {}, size, convert)


def _basic_lstm(given: Options, size: int) -> Cell:
    forget_bias = given.number("forget_bias", 1.0)
    options = {"nonlinearity": _activation(given)}
    return _tensorflow_lstm("basic_lstm_cell", options, size, forget_bias)


def _standard_lstm(given: Options, size: int) -> Cell:
    forget_bias = given.number("forget_bias", 1.0)
    given.lose("initializer", default=None)
    projected = given.get("num_proj", 0, COUNT)
    clip = given.number("proj_clip", None)
    options = {
        "cell_dim": size if projected else None,
        "peepholes": given.flag("use_peepholes"),
        "nonlinearity": _activation(given),
        "cell_clip": given.number("cell_clip", None),
        "hidden_clip": clip if projected else None,
    }
    return _tensorflow_lstm("lstm_cell", options, projected or size, forget_bias)


def _zoneout_lstm(given: Options, size: int, is_usual: bool = False) -> Cell:
    rate = given.number("zoneout_factor_output", 0.0)
    is_after = given.flag("use_zoneout_output", is_usual)
    options = {
        "cell_zoneout": given.number("zoneout_factor_cell", 0.0),
        "hidden_zoneout": rate,
        "zoneout_result": is_after or not rate,
    }
    return _tensorflow_lstm("lstm_cell", options, size, forget_bias=1.0)


def _tensorflow_lstm(
    scope: str, options: dict[str, Any], size: int, forget_bias: float
) -> Cell:
    """TensorFlow adds `forget_bias` at each step; here it is part of the weight."""
    peepholes = [f"{scope}/w_{g}_diag" for g in "ifo" if options.get("peepholes")]
    projection = [f"{scope}/projection/kernel"] if options.get("cell_dim") else []

    def convert(found: Variables) -> dict[str, Array]:
        is_native = "W_re" in found and f"{scope}/kernel" not in found
        weights = (
            _native_weights(found)
            if is_native
            else _stacked_weights(found, scope, size)
        )
        weights["bias"].reshape(4, -1)[_OUR_ORDER.index("f")] += forget_bias
        if peepholes:
            weights["peephole_weight"] = _joined([found[x][None] for x in peepholes], 0)
        if projection:
            weights["projection_weight"] = found[projection[0]]
        return weights

    options = {**options, "forget_bias_init": forget_bias}
    return Cell("lstm", options, size, convert, bool(forget_bias))


def _layer_norm_lstm(given: Options, size: int) -> Cell:
    placements = {
        "separate": given.flag("global_norm", True),
        "joint": given.flag("global_norm_joined"),
        "per_gate": given.flag("per_gate_norm"),
    }
    norm, *others = [name for name, chosen in placements.items() if chosen] or ["none"]
    is_stacked = given.flag("with_concat")
    if others or (is_stacked and norm == "separate"):
        raise Unsupported("these norms exclude one another, in RETURNN too")
    cell_norm = "both" if given.flag("cell_norm_in_output", True) else "state"
    options: dict[str, Any] = {
        "gate_norm": norm,
        "cell_norm": cell_norm if given.flag("cell_norm", True) else "none",
        "hidden_norm": given.flag("hidden_norm"),
        "nonlinearity": _activation(given),
        "recurrent_dropout": given.number("dropout_h", 0.0),
        "candidate_dropout": given.number("dropout", 0.0),
        "forget_bias_init": max(given.number("forget_bias", 0.0), 0),
    }
    given.lose("norm_shift")
    given.lose("norm_gain", default=1)
    given.lose("is_training", default=None)

    # Each of our vectors, and the variables that it is made of.
    gates = {
        "none": {"bias": ["bias_ff_re" if is_stacked else "bias_ff"]},
        "separate": {
            "bias": ["beta_input_below"],
            "input_norm.scale": ["gamma_input_below"],
            "recurrent_norm.scale": ["gamma_state_below"],
        },
        "joint": {"bias": ["beta_lstm_in"], "gate_norm.scale": ["gamma_lstm_in"]},
        "per_gate": {
            "bias": [f"beta_{gate}_gate" for gate in "ijfo"],
            "gate_norm.scale": [f"gamma_{gate}_gate" for gate in "ijfo"],
        },
    }[norm]
    states = {
        f"{option}.{ours}": f"{theirs}_new_{state}"
        for option, state in (("cell_norm", "c"), ("hidden_norm", "h"))
        for ours, theirs in (("scale", "gamma"), ("bias", "beta"))
        if options[option] not in ("none", False)
    }
    epsilon = given.number("variance_epsilon", 1e-12)
    if states or norm != "none":
        options["epsilon"] = epsilon
    matrices = ["W_ff_re"] if is_stacked else ["W_ff", "W_re"]

    def convert(found: Variables) -> dict[str, Array]:
        kernel = _reordered(_joined([found[name] for name in matrices], 0))
        weights = _unstacked(kernel, size)
        for name, parts in gates.items():
            weights[name] = _reordered(_joined([found[part] for part in parts]))
        return weights | {name: found[theirs] for name, theirs in states.items()}

    return Cell("lstm", options, size, convert)


def _gru(given: Options, size: int) -> Cell:
    given.lose("kernel_initializer", "bias_initializer", default=None)
    kernels, biases = (
        [f"gru_cell/{part}/{kind}" for part in ("gates", "candidate")]
        for kind in ("kernel", "bias")
    )

    def convert(found: Variables) -> dict[str, Array]:
        kernel, bias = (_joined([found[x] for x in xs]) for xs in (kernels, biases))
        return {**_unstacked(kernel, size), "bias": bias}

    options = {"reset_after": False, "nonlinearity": _activation(given)}
    return Cell("gru", options, size, convert)


def _plain_rnn(given: Options, size: int) -> Cell:
    kernel, bias = "basic_rnn_cell/kernel", "basic_rnn_cell/bias"

    def convert(found: Variables) -> dict[str, Array]:
        return {**_unstacked(found[kernel], size), "bias": found[bias]}

    options = {"nonlinearity": _activation(given)}
    return Cell("rnn", options, size, convert)


def _joined(arrays: list[Array], axis: int = -1) -> Array:
    import numpy

    return numpy.concatenate(arrays, axis)


def _reordered(gates: Array, order: str = _TENSORFLOW_ORDER) -> Array:
    """A copy with the four gates of the last axis in our order."""
    size = gates.shape[-1] // 4
    starts = [order.index(gate) * size for gate in _OUR_ORDER]
    return _joined([gates[..., start : start + size] for start in starts])


def _unstacked(kernel: Array, size: int) -> dict[str, Array]:
    """The two weights in a matrix that multiplies the input and the state at once."""
    return {"weight": kernel[:-size], "recurrent_weight": kernel[-size:]}


_CELLS: dict[str, Callable[[Options, int], Cell]] = {
    **dict.fromkeys(
        ["lstm", "lstmp", "nativelstm", "nativelstm2", "vanillalstm"], _native_lstm
    ),
    "nativelstmlowmem": _low_memory_lstm,
    "basiclstm": _basic_lstm,
    "standardlstm": _standard_lstm,
    "zoneoutlstm": _zoneout_lstm,
    "layernormvariantslstm": _layer_norm_lstm,
    "gru": _gru,
    "basicrnn": _plain_rnn,
}
