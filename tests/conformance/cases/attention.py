"""Attention over whole sequences."""

import numpy as np

from tests.conformance.entry import Entry, Input
from tests.helpers.reference import linear, softmax


def sinusoid(position, size):
    angles = position / 10000 ** (np.arange(0, size, 2) / size)
    return np.stack([np.sin(angles), np.cos(angles)], axis=1).ravel()[:size]


def relative(w, path):
    def score(q, k, i, j, head):
        weight = w[f"{path}.position.weight"]
        r = (sinusoid(i - j, len(weight)) @ weight).reshape(-1, len(q))[head]
        u, v = w[f"{path}.content_bias"][head], w[f"{path}.position_bias"][head]
        return (q + u) @ k + (q + v) @ r

    return score


def clipped(w, path, limit):
    table = w[f"{path}.position.weight"]
    return lambda q, k, i, j, _: q @ (k + table[np.clip(j - i, -limit, limit) + limit])


def learned(w, path, limit):
    def score(q, k, i, j, head):
        row = w[f"{path}.position.weight"][np.clip(j - i, -limit, limit) + limit]
        u, v = w[f"{path}.content_bias"][head], w[f"{path}.position_bias"][head]
        return (q + u) @ k + (q + v) @ row.reshape(-1, len(q))[head]

    return score


def bucket(distance, count, most):
    """With whole numbers alone, so that no rounding decides it."""
    exact = count // 2
    steps = count - exact
    if distance < exact:
        return distance
    passed = (
        distance**steps * exact**n >= most**n * exact**steps for n in range(steps)
    )
    return exact + sum(passed) - 1


def bucketed(table, most, causal):
    def score(q, k, i, j, head):
        count = len(table) // (1 if causal else 2)
        return q @ k + table[bucket(abs(j - i), count, most) + count * (j > i), head]

    return score


def normed(w, path, centred, epsilon):
    def norm(x, name):
        x = x - x.mean() * centred
        y = x / np.sqrt((x * x).mean() + epsilon) * w[f"{path}.{name}.scale"]
        return y + w[f"{path}.{name}.bias"] if centred else y

    return lambda q, k, *_: norm(q, "query_norm") @ norm(k, "key_norm")


def rotary(base, size=None, interleaved=False):
    def turned(x, position):
        half = (size or len(x)) // 2
        pairs = x[: 2 * half].reshape(half, 2).T if interleaved else (x, x[half:])
        angles = position / base ** (np.arange(half) / half)
        turning = (pairs[0][:half] + 1j * pairs[1][:half]) * np.exp(1j * angles)
        return np.concatenate([turning, x[2 * half :]])

    return lambda q, k, i, j, _: np.vdot(turned(q, i), turned(k, j)).real


def attention(
    x,
    memory,
    w,
    path,
    heads,
    score=lambda q, k, i, j, head: q @ k,
    sees=lambda i, j: True,
    unbiased=(),
    output=True,
    scale=None,
):
    """One query and one head at a time."""

    def project(name, x):
        return linear(x, w, f"{path}.{name}", name not in unbiased)

    queries = np.split(project("query", x), heads, axis=1)
    size = queries[0].shape[1]
    keys, values = (project(name, memory) for name in ("key", "value"))
    kv_heads = keys.shape[1] // size
    y = np.zeros([len(x), heads, values.shape[1] // kv_heads])
    for i, head in np.ndindex(len(x), heads):
        k, v = (
            np.split(z, kv_heads, 1)[head * kv_heads // heads] for z in (keys, values)
        )
        if seen := [j for j in range(len(memory)) if sees(i, j)]:
            scores = np.array([score(queries[head][i], k[j], i, j, head) for j in seen])
            y[i, head] = softmax(scores * (scale or size**-0.5)) @ v[seen]
    y = y.reshape(len(x), heads * y.shape[2])
    return project("output", y) if output else y


def own(x, w, path, heads, **options):
    return attention(x, x, w, path, heads, **options)


def each(function, *arrays, size):
    """Applies `function` to each entry of axis 0, of which there may be none."""
    results = [function(*entries) for entries in zip(*arrays, strict=True)]
    return np.reshape(results, [*arrays[0].shape[:-1], size])


def shared_edits(old):
    added = {
        "kv_heads": "1",
        "head_dim": "5",
        "value_dim": "5",
        "scale": "2",
        "qk_norm": "rms_norm",
        "out_dim": "5",
        "dropout": "0.1",
        "bias": "false",
        "key_bias": "false",
        "output_projection": "false",
        "weight_init": "he_normal",
        "bias_init": "ones",
    }
    edits = {name: (old, f"{old}, {name}: {value}") for name, value in added.items()}
    return edits | {"heads": (old, "heads: 1")}


ENTRIES = [
    Entry(
        "self_attention",
        inputs={"x": Input("batch, time, hidden")},
        network="""
            plain: {class: self_attention, from: x, heads: heads}
            bare:
              {class: self_attention, from: x, heads: 4, kv_heads: 2, head_dim: 3,
               causal: true, bias: false, output_projection: false}
            gapped:
              {class: self_attention, from: x, heads: 1, out_dim: 3, key_bias: false,
               mask: key // 2 < query // 2 and not abs(query - key) == 3}
        """,
        expected={
            "plain": lambda x, w: own(x, w, "plain", 2),
            "bare": lambda x, w: own(
                x,
                w,
                "bare",
                4,
                sees=lambda i, j: j <= i,
                unbiased=("query", "key", "value"),
                output=False,
            ),
            "gapped": lambda x, w: own(
                x,
                w,
                "gapped",
                1,
                sees=lambda i, j: j // 2 < i // 2 and abs(i - j) != 3,
                unbiased=("key",),
            ),
        },
        edits={
            **shared_edits("heads: heads"),
            "causal": ("causal: true", "causal: false"),
            "mask": ("== 3", "== 2"),
        },
    ),
    Entry(
        "self_attention_positions",
        classes=["self_attention"],
        network="""
            dai:
              {class: self_attention, from: x, heads: 4, kv_heads: 2, head_dim: 2,
               position: relative}
            shaw:
              {class: self_attention, from: x, heads: 3, position: clipped,
               max_distance: 2}
            su:
              {class: self_attention, from: x, heads: 2, head_dim: 4, position: rotary,
               rotary_base: 50}
        """,
        expected={
            "dai": lambda x, w: own(x, w, "dai", 4, score=relative(w, "dai")),
            "shaw": lambda x, w: own(x, w, "shaw", 3, score=clipped(w, "shaw", 2)),
            "su": lambda x, w: own(x, w, "su", 2, score=rotary(50)),
        },
        edits={
            "position": ("position: relative", "position: rotary"),
            "max_distance": ("max_distance: 2", "max_distance: 3"),
            "rotary_base": ("rotary_base: 50", "rotary_base: 60"),
        },
    ),
    Entry(
        "attention_sizes_and_norms",
        classes=["self_attention", "cross_attention"],
        inputs={"x": Input("batch, time, hidden"), "m": Input("batch, other, feature")},
        network="""
            rms:
              {class: self_attention, from: x, heads: 2, kv_heads: 1, value_dim: 3,
               scale: 0.3, qk_norm: rms_norm, qk_norm_epsilon: 0.1, causal: true}
            layer:
              {class: cross_attention, from: x, memory: m, heads: 1, value_dim: 5,
               output_projection: false, qk_norm: layer_norm, qk_norm_epsilon: 0.2}
        """,
        expected={
            "rms": lambda x, w: own(
                x,
                w,
                "rms",
                2,
                score=normed(w, "rms", False, 0.1),
                scale=0.3,
                sees=lambda i, j: j <= i,
            ),
            "layer": lambda x, m, w: attention(
                x, m, w, "layer", 1, score=normed(w, "layer", True, 0.2), output=False
            ),
        },
        edits={
            "qk_norm_epsilon": ("epsilon: 0.1", "epsilon: 0.3"),
            "cross_attention.qk_norm_epsilon": ("epsilon: 0.2", "epsilon: 0.3"),
        },
    ),
    Entry(
        "attention_tables_and_masks",
        classes=["self_attention"],
        inputs={
            "x": Input("batch, time, hidden"),
            "chunk": Input(
                "batch", "int32", values=lambda rng, shape: rng.integers(1, 4, shape)
            ),
        },
        network="""
            table: {class: variable, shape: [8, heads]}
            t5:
              {class: self_attention, from: x, heads: 2, scale: 1, position: buckets,
               table: table, max_bucket_distance: 4}
            per_head:
              {class: self_attention, from: x, heads: 2, position: learned,
               max_distance: 1, mask: key // chunk <= query // chunk}
            partly:
              {class: self_attention, from: x, heads: 1, head_dim: 5, position: rotary,
               rotary_dim: 4, rotary_layout: interleaved, rotary_base: 9}
        """,
        expected={
            "t5": lambda x, w: own(
                x, w, "t5", 2, score=bucketed(w["table.weight"], 4, False), scale=1
            ),
            "per_head": lambda x, chunk, w: own(
                x,
                w,
                "per_head",
                2,
                score=learned(w, "per_head", 1),
                sees=lambda i, j: j // chunk <= i // chunk,
            ),
            "partly": lambda x, w: own(x, w, "partly", 1, score=rotary(9, 4, True)),
        },
        edits={
            "table": ("table: table", "table: -table"),
            "max_bucket_distance": ("distance: 4", "distance: 5"),
            "position_biases": ("distance: 1", "distance: 1, position_biases: false"),
            "position_dropout": ("distance: 1", "distance: 1, position_dropout: 0.1"),
            "rotary_dim": ("rotary_dim: 4", "rotary_dim: 2"),
            "rotary_layout": ("interleaved", "halves"),
        },
    ),
    Entry(
        "cross_attention",
        inputs={"x": Input("batch, time, hidden"), "m": Input("batch, other, feature")},
        network="""
            y: {class: cross_attention, from: x, memory: m, heads: heads}
            single:
              {class: cross_attention, from: last(m), memory: x, heads: 4, kv_heads: 2,
               head_dim: 2, key_bias: false}
        """,
        expected={
            "y": lambda x, m, w: attention(x, m, w, "y", 2),
            "single": lambda x, m, w: attention(
                m[-1:].sum(0, keepdims=True), x, w, "single", 4, unbiased=("key",)
            )[0],
        },
        edits={**shared_edits("heads: heads"), "memory": ("memory: m", "memory: -m")},
    ),
    Entry(
        "attention_with_further_axes",
        classes=["self_attention", "cross_attention"],
        inputs={"x": Input("batch, time, heads, hidden")},
        network="""
            across: {class: self_attention, from: x, heads: 1, axis: heads}
            cross: {class: cross_attention, from: x, memory: x, heads: 2, axis: time}
        """,
        expected={
            "across": lambda x, w: each(
                lambda frame: own(frame, w, "across", 1), x, size=4
            ),
            "cross": lambda x, w: each(
                lambda column: own(column, w, "cross", 2), x.swapaxes(0, 1), size=4
            ).swapaxes(0, 1),
        },
        edits={
            "axis": ("axis: heads", "axis: time"),
            "cross_attention.axis": ("axis: time", "axis: heads"),
        },
    ),
]


def slowed_rotary(x, w):
    """One head of two pairs, of which the second turns four times as slowly."""

    def turned(name):
        a, b = np.split(x @ w[f"y.{name}.weight"] + w[f"y.{name}.bias"], 2, axis=1)
        angles = np.arange(len(x))[:, None] * [1, 10000**-0.5 / 4]
        pairs = (a + 1j * b) * np.exp(1j * angles)
        return np.concatenate([pairs.real, pairs.imag], axis=1)

    weights = np.exp(turned("query") @ turned("key").T / 2)
    values = x @ w["y.value.weight"] + w["y.value.bias"]
    return weights / weights.sum(1, keepdims=True) @ values @ w["y.output.weight"]


ENTRIES.append(
    Entry(
        "attention_of_published_models",
        classes=["self_attention"],
        network="""
            y:
              {class: self_attention, from: x, heads: 1, head_dim: 4, output_bias: false,
               position: rotary, rotary_factors: [1, 4]}
            empty:
              {class: cross_attention, from: x, memory: 0 * x, heads: 1, bias: false,
               output_bias: true}
        """,
        expected={
            "y": slowed_rotary,
            "empty": lambda x, w: 0
            * x
            @ w["empty.query.weight"]
            @ w["empty.key.weight"]
            @ w["empty.value.weight"]
            @ w["empty.output.weight"]
            + w["empty.output.bias"],
        },
        edits={
            "output_bias": ("output_bias: false", "output_bias: true"),
            "rotary_factors": ("[1, 4]", "[1, 2]"),
            "cross_attention.output_bias": ("output_bias: true", "output_bias: false"),
        },
    )
)
