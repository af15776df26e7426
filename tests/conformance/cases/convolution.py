"""Convolutions, with every kind of padding and every remainder of length by stride."""

import numpy as np

from tests.conformance.entry import Entry, Input
from tests.helpers.reference_convolution import conv, transposed_conv

ENTRIES = [
    Entry(
        "conv",
        lengths={"time": range(10)},
        inputs={"x": Input("batch, time, hidden")},
        network="""
            halved: {class: conv, from: x + 1, out_dim: 2, size: 3, stride: 2,
                     padding: same, activation: tanh}
            thirds: {class: conv, from: x, out_dim: 5, size: 4, stride: 3, bias: false}
            depthwise: {class: conv, from: x, out_dim: 8, size: 4, stride: 3,
                        padding: same, groups: hidden}
            grouped: {class: conv, from: x, out_dim: vocab, size: 3, stride: 2,
                      dilation: 2, padding: [3, 0], groups: 2}
            causal: {class: conv, from: x, out_dim: hidden, size: 2, dilation: 3,
                     padding: causal, groups: hidden}
        """,
        expected={
            "halved": lambda x, w: np.tanh(conv(x + 1, w, "halved", ["same"], [2])),
            "thirds": lambda x, w: conv(x, w, "thirds", ["valid"], [3], bias=False),
            "depthwise": lambda x, w: conv(x, w, "depthwise", ["same"], [3]),
            "grouped": lambda x, w: conv(x, w, "grouped", [(3, 0)], [2], [2]),
            "causal": lambda x, w: conv(x, w, "causal", ["causal"], [1], [3]),
        },
        edits={
            "out_dim": ("out_dim: 5", "out_dim: 7"),
            "size": ("size: 3", "size: 5"),
            "stride": ("stride: 2", "stride: 3"),
            "dilation": ("dilation: 3", "dilation: 2"),
            "groups": ("groups: 2", "groups: 1"),
            "padding": ("padding: causal", "padding: same"),
            "bias": ("bias: false", "bias: true"),
            "activation": ("activation: tanh", "activation: relu"),
            "weight_init": ("from: x,", "from: x, weight_init: he_normal,"),
            "bias_init": ("from: x + 1,", "from: x + 1, bias_init: ones,"),
        },
    ),
    Entry(
        "conv_along_other_axes",
        classes=["conv"],
        inputs={"x": Input("batch, time, vocab, heads")},
        network="""
            image: {class: conv, from: x + 1, out_dim: 3, axes: [time, vocab],
                    size: [3, 2], stride: [2, 3], padding: [same, valid]}
            turned: {class: conv, from: x, out_dim: 4, axes: [vocab, time], size: 2,
                     dilation: [2, 1], padding: same, groups: 2}
            static: {class: conv, from: x, out_dim: 5, size: 3, axis: vocab}
        """,
        expected={
            "image": lambda x, w: conv(x + 1, w, "image", ["same", "valid"], [2, 3]),
            "turned": lambda x, w: conv(
                x.swapaxes(0, 1), w, "turned", ["same"] * 2, dilation=[2, 1]
            ).swapaxes(0, 1),
            "static": lambda x, w: np.reshape(
                [conv(frame, w, "static", ["valid"]) for frame in x], [len(x), 4, 5]
            ),
        },
        edits={
            "axis": ("axis: vocab", "axis: time"),
            "axes": ("axes: [time, vocab]", "axes: [vocab, time]"),
        },
    ),
    Entry(
        "transposed_conv",
        inputs={"x": Input(), "image": Input("batch, time, hidden, heads")},
        network="""
            plain: {class: transposed_conv, from: x + 1, out_dim: 2, size: 2,
                    activation: tanh}
            same: {class: transposed_conv, from: x + 1, out_dim: 5, size: 5, stride: 2,
                   padding: same, bias: false}
            both: {class: transposed_conv, from: image, out_dim: 3, size: [3, 2],
                   stride: [2, 3], axes: [time, hidden], padding: [valid, [1, 2]]}
            causal: {class: transposed_conv, from: x, out_dim: 2, size: 3, stride: 1,
                     padding: causal}
        """,
        expected={
            "plain": lambda x, w: np.tanh(
                transposed_conv(x + 1, w, "plain", [2], [(0, 0)])
            ),
            "same": lambda x, w: transposed_conv(
                x + 1, w, "same", [2], [(1, 2)], False
            ),
            "both": lambda image, w: transposed_conv(
                image, w, "both", [2, 3], [(0, 0), (1, 2)]
            ),
            "causal": lambda x, w: transposed_conv(x, w, "causal", [1], [(0, 2)]),
        },
        edits={
            "out_dim": ("out_dim: 5", "out_dim: 7"),
            "size": ("size: 5", "size: 4"),
            "stride": ("stride: 2", "stride: 3"),
            "padding": ("padding: same", "padding: causal"),
            "axis": (
                "from: x + 1, out_dim: 5",
                "from: image, axis: hidden, out_dim: 5",
            ),
            "axes": ("axes: [time, hidden]", "axes: [hidden, time]"),
            "bias": ("bias: false", "bias: true"),
            "activation": ("activation: tanh", "activation: relu"),
            "weight_init": ("from: x,", "from: x, weight_init: he_normal,"),
            "bias_init": ("from: x,", "from: x, bias_init: ones,"),
        },
    ),
]
