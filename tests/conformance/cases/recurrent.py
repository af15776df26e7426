"""Recurrent layers over whole sequences."""

import numpy as np

from tests.conformance.entry import Entry, Input
from tests.helpers.reference import linear, lstm, sigmoid


def gru(x, w, path, direction=1, bias=True, nonlinearity=np.tanh):
    weight = w[f"{path}.recurrent_weight"]
    offset = w[f"{path}.recurrent_bias"] if bias else 0
    projected, size = linear(x, w, path, bias), len(weight)
    y, h = np.zeros([len(x), size]), np.zeros(size)
    for t in range(len(x))[::direction]:
        recurrent = h @ weight + offset
        reset, update = np.split(sigmoid(projected[t] + recurrent)[: 2 * size], 2)
        candidate = nonlinearity(projected[t, -size:] + reset * recurrent[-size:])
        y[t] = h = candidate + update * (h - candidate)
    return y


def rnn(x, w, path, direction=1, bias=True, nonlinearity=np.tanh):
    weight, projected = w[f"{path}.recurrent_weight"], linear(x, w, path, bias)
    y, h = np.zeros(projected.shape), np.zeros(len(weight))
    for t in range(len(x))[::direction]:
        y[t] = h = nonlinearity(projected[t] + h @ weight)
    return y


def gru_of_cho(x, w, path):
    weight, projected = w[f"{path}.recurrent_weight"], linear(x, w, path)
    size = len(weight)
    y, h = np.zeros([len(x), size]), np.zeros(size)
    for t in range(len(x)):
        reset, update, _ = np.split(sigmoid(projected[t] + h @ weight), 3)
        candidate = np.tanh((projected[t] + (reset * h) @ weight)[-size:])
        y[t] = h = candidate + update * (h - candidate)
    return y


def standardized(x, epsilon):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + epsilon)


def projected_lstm(x, w):
    """With peepholes, clipping and zoneout, backwards."""
    peep_i, peep_f, peep_o = w["y.peephole_weight"]
    y, h, c = np.zeros([len(x), 2]), np.zeros(2), np.zeros(4)
    for t in reversed(range(len(x))):
        i, f, g, o = np.split(linear(x[t], w, "y") + h @ w["y.recurrent_weight"], 4)
        new_c = sigmoid(f + peep_f * c) * c + sigmoid(i + peep_i * c) * np.tanh(g)
        new_c = np.clip(new_c, -0.4, 0.4)
        unprojected = sigmoid(o + peep_o * new_c) * np.tanh(new_c)
        y[t] = np.clip(unprojected @ w["y.projection_weight"], -0.1, 0.1)
        c, h = 0.3 * c + 0.7 * new_c, 0.2 * h + 0.8 * y[t]
    return y


def normalized_lstm(x, w, path, gate_norm, cell_norm):
    def scaled(value, name):
        return standardized(value, 0.1).ravel() * w[f"{path}.{name}_norm.scale"]

    y, h, c = np.zeros([len(x), 4]), np.zeros(4), np.zeros(4)
    for t in range(len(x)):
        below, before = x[t] @ w[f"{path}.weight"], h @ w[f"{path}.recurrent_weight"]
        if gate_norm == "separate":
            gates = scaled(below, "input") + scaled(before, "recurrent")
        else:
            rows = {"joint": 1, "per_gate": 4}[gate_norm]
            gates = scaled((below + before).reshape(rows, -1), "gate")
        i, f, g, o = np.split(gates + w[f"{path}.bias"], 4)
        raw = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        normal = scaled(raw, "cell") + w[f"{path}.cell_norm.bias"]
        shown, c = {"output": (normal, raw), "state": (raw, normal)}.get(
            cell_norm, (normal, normal)
        )
        y[t] = h = sigmoid(o) * np.tanh(shown)
    return y


def sigmoid_lstm(x, w):
    """With a norm on `h`, and zoneout on the result."""
    y, h, c = np.zeros([len(x), 4]), np.zeros(4), np.zeros(4)
    for t in range(len(x)):
        gates = x[t] @ w["z.weight"] + h @ w["z.recurrent_weight"]
        i, f, g, o = np.split(sigmoid(gates), 4)
        c = f * c + i * g
        new_h = standardized(o * sigmoid(c), 0.01) * w["z.hidden_norm.scale"]
        y[t] = h = 0.25 * h + 0.75 * (new_h + w["z.hidden_norm.bias"])
    return y


ENTRIES = [
    Entry(
        "lstm",
        network="""
            fw: {class: lstm, from: x, out_dim: hidden}
            bw: {class: lstm, from: x + 1, out_dim: 2, direction: -1, bias: false}
        """,
        expected={
            "fw": lambda x, w: lstm(x, w, "fw"),
            "bw": lambda x, w: lstm(x + 1, w, "bw", direction=-1, bias=False),
        },
        edits={
            "out_dim": ("out_dim: 2", "out_dim: 5"),
            "direction": ("direction: -1", "direction: 1"),
            "bias": ("bias: false", "bias: true"),
            "weight_init": ("from: x,", "from: x, weight_init: he_normal,"),
            "recurrent_init": ("from: x,", "from: x, recurrent_init: orthogonal,"),
            "bias_init": ("from: x,", "from: x, bias_init: ones,"),
            "forget_bias_init": ("from: x,", "from: x, forget_bias_init: 1,"),
        },
    ),
    Entry(
        "lstm_along_one_of_two_axes",
        classes=["lstm"],
        inputs={"x": Input("batch, time, other, feature")},
        network="y: {class: lstm, from: x, out_dim: 2, axis: time, direction: -1}",
        expected={"y": lambda x, w: lstm(x, w, "y", direction=-1)},
        edits={"axis": ("axis: time", "axis: other")},
    ),
    Entry(
        "gru",
        inputs={"x": Input("batch, time, feature"), "z": Input("batch, heads, vocab")},
        network="""
            fw: {class: gru, from: x, out_dim: hidden}
            bw: {class: gru, from: x + 1, out_dim: 2, direction: -1, bias: false}
        """,
        expected={
            "fw": lambda x, w: gru(x, w, "fw"),
            "bw": lambda x, w: gru(x + 1, w, "bw", direction=-1, bias=False),
        },
        edits={
            "out_dim": ("out_dim: 2", "out_dim: 5"),
            "direction": ("direction: -1", "direction: 1"),
            "axis": ("from: x,", "from: z, axis: heads,"),
            "bias": ("bias: false", "bias: true"),
            "weight_init": ("from: x,", "from: x, weight_init: he_normal,"),
            "recurrent_init": ("from: x,", "from: x, recurrent_init: orthogonal,"),
            "bias_init": ("from: x,", "from: x, bias_init: ones,"),
        },
    ),
    Entry(
        "rnn_and_gru_variants",
        classes=["rnn", "gru"],
        inputs={"x": Input("batch, time, feature"), "z": Input("batch, heads, vocab")},
        network="""
            fw: {class: rnn, from: x, out_dim: hidden}
            bw: {class: rnn, from: x + 1, out_dim: 2, direction: -1, bias: false, nonlinearity: identity}
            cho: {class: gru, from: x, out_dim: 2, reset_after: false}
            soft: {class: gru, from: x, out_dim: 2, nonlinearity: sigmoid}
        """,
        expected={
            "fw": lambda x, w: rnn(x, w, "fw"),
            "bw": lambda x, w: rnn(x + 1, w, "bw", -1, False, lambda y: y),
            "cho": lambda x, w: gru_of_cho(x, w, "cho"),
            "soft": lambda x, w: gru(x, w, "soft", nonlinearity=sigmoid),
        },
        edits={
            "out_dim": ("out_dim: 2", "out_dim: 5"),
            "direction": ("direction: -1", "direction: 1"),
            "axis": ("from: x,", "from: z, axis: heads,"),
            "bias": ("bias: false", "bias: true"),
            "nonlinearity": ("identity", "relu"),
            "weight_init": ("from: x,", "from: x, weight_init: he_normal,"),
            "recurrent_init": ("from: x,", "from: x, recurrent_init: orthogonal,"),
            "bias_init": ("from: x,", "from: x, bias_init: ones,"),
            "gru.reset_after": ("reset_after: false", "reset_after: true"),
            "gru.nonlinearity": ("nonlinearity: sigmoid", "nonlinearity: relu"),
        },
    ),
    Entry(
        "lstm_variants",
        classes=["lstm"],
        network="""
            y: {class: lstm, from: x, out_dim: 2, cell_dim: hidden, direction: -1, peepholes: true,
              cell_clip: 0.4, hidden_clip: 0.1, cell_zoneout: 0.3, hidden_zoneout: 0.2,
              zoneout_result: false, recurrent_dropout: 0.6, candidate_dropout: 0.7}
            z: {class: lstm, from: x, out_dim: hidden, nonlinearity: sigmoid, bias: false,
              hidden_norm: true, epsilon: 0.01, hidden_zoneout: 0.25}
            dropped: {class: lstm, from: x, out_dim: 2, recurrent_weight_dropout: 0.5}
        """,
        expected={
            "y": projected_lstm,
            "z": sigmoid_lstm,
            "dropped": lambda x, w: lstm(x, w, "dropped"),
        },
        edits={
            "cell_dim": ("cell_dim: hidden", "cell_dim: 5"),
            "peepholes": ("peepholes: true", "peepholes: false"),
            "nonlinearity": ("sigmoid", "relu"),
            "cell_clip": ("clip: 0.4", "clip: 4"),
            "hidden_clip": ("clip: 0.1", "clip: 1"),
            "hidden_norm": ("hidden_norm: true, epsilon: 0.01,", ""),
            "epsilon": ("0.01", "0.02"),
            "cell_zoneout": ("zoneout: 0.3", "zoneout: 0.1"),
            "hidden_zoneout": ("zoneout: 0.2", "zoneout: 0.1"),
            "zoneout_result": ("result: false", "result: true"),
            "recurrent_dropout": ("dropout: 0.6", "dropout: 0.1"),
            "candidate_dropout": ("dropout: 0.7", "dropout: 0.1"),
            "recurrent_weight_dropout": ("dropout: 0.5", "dropout: 0.1"),
        },
    ),
    Entry(
        "lstm_norms",
        classes=["lstm"],
        network="""
            a: {class: lstm, from: x, out_dim: 4, gate_norm: separate, cell_norm: output, epsilon: 0.1}
            b: {class: lstm, from: x, out_dim: 4, gate_norm: joint, cell_norm: state, epsilon: 0.1}
            c: {class: lstm, from: x, out_dim: 4, gate_norm: per_gate, cell_norm: both, epsilon: 0.1}
        """,
        expected={
            "a": lambda x, w: normalized_lstm(x, w, "a", "separate", "output"),
            "b": lambda x, w: normalized_lstm(x, w, "b", "joint", "state"),
            "c": lambda x, w: normalized_lstm(x, w, "c", "per_gate", "both"),
        },
        edits={"gate_norm": ("joint", "per_gate"), "cell_norm": ("state", "both")},
    ),
]
