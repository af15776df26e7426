"""The sample specs that have loops, at small sizes, each with a NumPy reference."""

from dataclasses import dataclass

import numpy as np

from tests.conformance.entry import Entry, Input
from tests.helpers.paths import GOLDEN
from tests.helpers.reference import last, linear, lstm, pool, softmax


@dataclass(frozen=True)
class Sample(Entry):
    """An entry whose spec is a golden one, with these replacements in its text."""

    sizes: tuple[tuple[str, str], ...] = ()

    @property
    def spec(self):
        text = (GOLDEN / f"{self.name}.yaml").read_text(encoding="utf-8")
        for old, new in self.sizes:
            assert old in text
            text = text.replace(old, new)
        return text


def gated(x, gate, cue, w):
    h, states, candidates = np.zeros(4), np.zeros_like(x), np.zeros_like(x)
    for t in range(len(x)):
        candidates[t] = np.tanh(linear(np.r_[x[t], cue[t], h], w, "loop.candidate"))
        states[t] = h = gate[t] * candidates[t] + (1 - gate[t]) * h
    return states, candidates


def attend_and_spell(data, labels, w):
    both = np.c_[lstm(data, w, "fw"), lstm(data, w, "bw", direction=-1)]
    encoder = pool(both, np.max, size=4, padding="same")
    keys = linear(encoder, w, "keys")
    logits, alignment = np.zeros([len(labels), 6]), np.zeros([len(labels), len(keys)])
    context, history = np.zeros(encoder.shape[1]), []
    for t, previous in enumerate([0, *labels][:-1]):
        embed = w["decoder.embed.weight"][previous]
        history.append(np.r_[embed, context])
        state = lstm(np.array(history), w, "decoder.state")[-1]
        query = state @ w["decoder.query.weight"]
        feedback = alignment.sum(0)[:, None] @ w["decoder.feedback.weight"]
        energy = np.tanh(keys + query + feedback) @ w["decoder.energy.weight"]
        alignment[t] = softmax(energy[:, 0])
        context = alignment[t] @ encoder
        logits[t] = linear(np.r_[state, embed, context], w, "decoder.logits")
    return logits, alignment


def transformer(source, labels, w):
    def norm(x, path):
        z = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return z * w[f"{path}.scale"] + w[f"{path}.bias"]

    def embed(tokens, path):
        angles = np.arange(len(tokens))[:, None] / np.array([1, 100])
        waves = np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, 4)
        return 2 * w[f"{path}.embed.weight"][tokens] + waves

    def attend(x, memory, path, causal=False):
        query = linear(x, w, f"{path}.query")
        key, value = (linear(memory, w, f"{path}.{n}") for n in ("key", "value"))
        y = np.zeros_like(x)
        for i in range(len(x)):
            seen = slice(i + 1 if causal else None)
            for head in (slice(0, 2), slice(2, 4)):
                weights = softmax(key[seen, head] @ query[i, head] / np.sqrt(2))
                y[i, head] = weights @ value[seen, head]
        return linear(y, w, f"{path}.output")

    def layer(x, path, memory=None):
        normed = norm(x, f"{path}.norm")
        x = x + attend(normed, normed, f"{path}.self_attn", causal=memory is not None)
        if memory is not None:
            x = x + attend(norm(x, f"{path}.cross_norm"), memory, f"{path}.cross_attn")
        hidden = linear(norm(x, f"{path}.output.norm"), w, f"{path}.output.hidden")
        return x + linear(np.maximum(hidden, 0), w, f"{path}.output.project")

    x = layer(layer(embed(source, "source_embed"), "encoder.0"), "encoder.1")
    y = embed(np.r_[0, labels][:-1], "decoder.embed")
    for number in range(2):
        y = layer(y, f"decoder.layers.{number}", norm(x, "memory"))
    return linear(norm(y, "decoder.norm"), w, "decoder.logits")


LENGTHS = {"time": (9, 0, 1, 5), "label_time": (3, 2, 0, 4)}
LABELS = Input("batch, label_time", sparse="vocab")

REC_UNSTACK = Sample(
    "rec_unstack",
    network="",
    inputs={
        "x": Input(),
        "gate": Input("batch, time", values=lambda rng, shape: rng.random(shape)),
        "cue": Input("batch, cue_time, feature"),
    },
    static_dims={"feature": 4},
    lengths={"time": (4, 0, 1, 0), "cue_time": (4, 2, 6, 0)},
    expected={
        "states": lambda x, gate, cue, w: gated(x, gate, cue, w)[0],
        "candidates": lambda x, gate, cue, w: gated(x, gate, cue, w)[1],
        "final": lambda x, gate, cue, w: last(gated(x, gate, cue, w)[0]),
    },
)
ATTENTION_DECODER = Sample(
    "attention_decoder",
    network="",
    sizes=(
        ("mfcc: 40", "mfcc: 3"),
        ("hidden: 256", "hidden: 4"),
        ("key: 256", "key: 5"),
        ("vocab: 1030", "vocab: 6"),
        ("out_dim: 128", "out_dim: 2"),
    ),
    inputs={"data": Input("batch, time, mfcc"), "labels": LABELS},
    static_dims={"mfcc": 3, "vocab": 6},
    lengths=LENGTHS,
    expected={
        "logits": lambda data, labels, w: attend_and_spell(data, labels, w)[0],
        "alignment": lambda data, labels, w: attend_and_spell(data, labels, w)[1],
    },
)
TRANSFORMER = Sample(
    "transformer",
    network="",
    sizes=(
        ("num_layers: 6", "num_layers: 2"),
        ("vocab: 8000", "vocab: 6"),
        ("model: 512", "model: 4"),
        ("heads: 8", "heads: 2"),
    ),
    inputs={"source": Input("batch, time", sparse="vocab"), "labels": LABELS},
    static_dims={"vocab": 6},
    lengths=LENGTHS,
    expected={"logits": transformer},
)
SAMPLES = [REC_UNSTACK, ATTENTION_DECODER, TRANSFORMER]
