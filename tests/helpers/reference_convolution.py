"""Convolutions in plain NumPy, from their definitions, for one unpadded sequence.

`x` is [axes..., in], and each option has one value for each axis.
"""

import numpy as np


def window_starts(length, extent, stride, padding):
    if padding == "same":
        return [t - (extent - 1) // 2 for t in range(0, length, stride)]
    left, right = {"valid": (0, 0), "causal": (extent - 1, 0)}.get(padding, padding)
    return range(-left, length + right - extent + 1, stride)


def conv(x, w, path, padding, stride=(1, 1), dilation=(1, 1), bias=True):
    weight = w[f"{path}.weight"]
    *sizes, width, out = weight.shape
    groups = x.shape[-1] // width
    starts = [
        window_starts(x.shape[i], (size - 1) * dilation[i] + 1, stride[i], padding[i])
        for i, size in enumerate(sizes)
    ]
    y = np.zeros([*map(len, starts), out])
    for window in np.ndindex(*y.shape[:-1]):
        for k in np.ndindex(*sizes):
            place = [starts[i][t] + k[i] * dilation[i] for i, t in enumerate(window)]
            if all(0 <= t < x.shape[i] for i, t in enumerate(place)):
                runs = np.split(x[tuple(place)], groups)
                filters = np.split(weight[k], groups, axis=1)
                y[window] += np.concatenate(list(map(np.dot, runs, filters)))
    return y + (w[f"{path}.bias"] if bias else 0)


def transposed_conv(x, w, path, stride, crop, bias=True):
    weight = w[f"{path}.weight"]
    *sizes, _, out = weight.shape
    full = np.multiply(x.shape[:-1], stride) + np.maximum(np.subtract(sizes, stride), 0)
    y = np.zeros([*full, out])
    for t in np.ndindex(*x.shape[:-1]):
        for k in np.ndindex(*sizes):
            y[tuple(np.multiply(t, stride) + k)] += x[t] @ weight[k]
    kept = tuple(slice(left, -right or None) for left, right in crop)
    return y[kept] + (w[f"{path}.bias"] if bias else 0)
