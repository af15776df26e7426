"""Layers in plain NumPy, from their definitions, for one sequence without padding.

`w` holds the weights by path.
"""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def log_softmax(x, axis=-1):
    return x - np.logaddexp.reduce(x, axis=axis, keepdims=True)


def softmax(x, axis=-1):
    return np.exp(log_softmax(x, axis))


def linear(x, w, path, bias=True):
    return x @ w[f"{path}.weight"] + (w[f"{path}.bias"] if bias else 0)


def lstm(x, w, path, direction=1, bias=True):
    """Runs along axis 0 of x [time, ..., in]."""
    recurrent = w[f"{path}.recurrent_weight"]
    projected = linear(x, w, path, bias)
    y = np.zeros([*x.shape[:-1], len(recurrent)])
    h = c = np.zeros(y.shape[1:])
    for t in range(len(x))[::direction]:
        gates = projected[t] + h @ recurrent
        input_, forget, candidate, output = np.split(gates, 4, axis=-1)
        c = sigmoid(forget) * c + sigmoid(input_) * np.tanh(candidate)
        y[t] = h = sigmoid(output) * np.tanh(c)
    return y


def pool(x, reduce, size, stride=None, padding="valid", axis=0):
    """Applies `reduce` to the frames that each window really holds."""
    x, stride = np.moveaxis(x, axis, 0), stride or size
    if padding == "same":
        starts = [t - (size - 1) // 2 for t in range(0, len(x), stride)]
    else:
        named = {"valid": (0, 0), "causal": (size - 1, 0)}
        left, right = named.get(padding, padding)
        starts = range(-left, len(x) + right - size + 1, stride)
    y = np.zeros([len(starts), *x.shape[1:]])
    for t, start in enumerate(starts):
        window = x[max(start, 0) : max(start + size, 0)]
        if len(window):
            y[t] = reduce(window, axis=0)
    return np.moveaxis(y, 0, axis)


def last(x, axis=0):
    x = np.moveaxis(x, axis, 0)
    return x[-1] if len(x) else np.zeros(x.shape[1:], x.dtype)
