"""The same models from Keras 3 layers, with masks, in a custom training loop."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import tensorflow as tf
from keras import layers, ops

from benchmarks.models import cases
from benchmarks.models.cases import FF, HEADS, HIDDEN, MODEL, VOCAB, Arrays, Work
from benchmarks.models.steps import (
    compiled,
    forward_and_backward,
    training_step,
    work_of,
)

HEAD = MODEL // HEADS
NETGEN_NAMES = {
    "kernel": "weight",
    "embeddings": "weight",
    "recurrent_kernel": "recurrent_weight",
    "gamma": "scale",
    "beta": "bias",
    "attention_output": "output",
}


class Parts:
    """Makes each layer at its first use, and knows it by netgen's path."""

    def __init__(self) -> None:
        self.layers: dict[str, Any] = {}

    def __call__(self, path: str, kind: Any, *arguments: Any, **options: Any) -> Any:
        if path not in self.layers:
            self.layers[path] = kind(*arguments, **options)
        return self.layers[path]

    def norm(self, path: str, x: Any) -> Any:
        return self(path, layers.LayerNormalization, epsilon=1e-5)(x)

    def dense(self, path: str, x: Any, size: int, activation: str | None = None) -> Any:
        return self(path, layers.Dense, size, activation)(x)

    def weights(self) -> Arrays:
        """Sets the trainable weights, which differ from netgen's only by a reshape."""
        found = {}
        for path, layer in self.layers.items():
            for variable in layer.trainable_weights:
                names = variable.path.split("/")
                names = names[names.index(layer.name) + 1 :]
                names = [NETGEN_NAMES.get(n, n) for n in names if n != "lstm_cell"]
                name, shape = ".".join([path, *names]), variable.shape
                if isinstance(layer, layers.MultiHeadAttention) and names[1:]:
                    shape = (MODEL, MODEL) if names[-1] == "weight" else (MODEL,)
                if isinstance(layer, layers.DepthwiseConv1D) and len(shape) > 1:
                    shape = (cases.KERNEL, 1, MODEL)
                variable.assign(cases.weight(name, shape).reshape(variable.shape))
                found[name] = variable
        return found


def sinusoids(positions: Any) -> Any:
    rates = [10000 ** (-i / MODEL) for i in range(0, MODEL, 2)]
    angles = ops.cast(positions, "float32")[:, None] * rates
    return ops.reshape(ops.stack([ops.sin(angles), ops.cos(angles)], -1), [-1, MODEL])


class RelativeAttention(layers.MultiHeadAttention):  # type: ignore[misc]
    """Keras has no relative positions, so this adds their term to its scores."""

    def build(self, query_shape: Any, value_shape: Any, key_shape: Any = None) -> None:
        super().build(query_shape, value_shape, key_shape)
        self.position = layers.EinsumDense(
            "ri,ihd->rhd", (HEADS, HEAD), name="position"
        )
        self.position.build((None, MODEL))
        self.content_bias = self.add_weight((HEADS, HEAD), name="content_bias")
        self.position_bias = self.add_weight((HEADS, HEAD), name="position_bias")

    def _compute_attention(
        self, query: Any, key: Any, value: Any, mask: Any = None, *_: Any, **__: Any
    ) -> tuple[Any, Any]:
        rows, n = ops.shape(query)[:2]
        table = self.position(sinusoids(ops.arange(n, -n, -1)))
        biases = self.content_bias, self.position_bias
        u, v = ((query + bias) / math.sqrt(HEAD) for bias in biases)
        by_distance = ops.einsum("bqhd,rhd->bhqr", v, table)
        flat = ops.reshape(by_distance, [rows, HEADS, 2 * n * n])[..., n:]
        by_key = ops.reshape(flat, [rows, HEADS, n, 2 * n - 1])[..., :n]
        scores = ops.einsum("bqhd,bkhd->bhqk", u, key) + by_key
        weights = self._masked_softmax(scores, mask)
        return ops.einsum("bhqk,bkhd->bqhd", weights, value), weights


def mask_of(batch: Arrays, name: str) -> Any:
    return tf.sequence_mask(batch[f"{name}_lens"], tf.shape(batch[name])[1])


def blstm(as_first_layer: bool = False) -> Work:
    warnings.filterwarnings("ignore", ".*does not support masking")  # but it does
    parts = Parts()
    both = layers.Bidirectional(layers.LSTM(HIDDEN, return_sequences=True))
    parts.layers = {"fw": both.forward_layer, "bw": both.backward_layer}

    def forward(batch: Arrays) -> Any:
        return both(batch["x"], mask=mask_of(batch, "x"), training=True)

    return _encoding(
        forward, parts, cases.blstm_batch(120 if as_first_layer else 0), as_first_layer
    )


def conformer_block() -> Work:
    parts = Parts()
    return _encoding(partial(_conformer, parts), parts, cases.conformer_batch())


def _conformer(parts: Parts, batch: Arrays) -> Any:
    def feed_forward(path: str, x: Any) -> Any:
        x = parts.dense(f"{path}.hidden", parts.norm(f"{path}.norm", x), FF, "swish")
        return parts.dense(f"{path}.project", x, MODEL)

    def attention(path: str, x: Any) -> Any:
        x = parts.norm(f"{path}_norm", x)
        layer = parts(path, RelativeAttention, HEADS, HEAD)
        return layer(x, x, attention_mask=mask[:, None])

    def convolution(path: str, x: Any) -> Any:
        x = parts.dense(f"{path}.gates", parts.norm(f"{path}.norm", x), 2 * MODEL)
        x = keras.activations.glu(x) * real
        conv = parts(
            f"{path}.depthwise", layers.DepthwiseConv1D, cases.KERNEL, 1, "same"
        )
        x = conv(x)
        norm = parts(f"{path}.batch_norm", layers.BatchNormalization, -1, 0.9, 1e-5)
        x = ops.swish(norm(x, mask=mask, training=True))
        return parts.dense(f"{path}.project", x, MODEL)

    x, mask = batch["x"], mask_of(batch, "x")
    real = ops.cast(mask, "float32")[..., None]
    x += 0.5 * feed_forward("output.ff1", x)
    x += attention("output.self_att", x)
    x += convolution("output.conv", x)
    x += 0.5 * feed_forward("output.ff2", x)
    return parts.norm("output.output", x) * real


def transformer_training() -> Work:
    parts, batch = Parts(), cases.translation_batch()

    def objective(batch: Arrays) -> Any:
        logits = _transformer(parts, batch)
        # The loss for sparse labels has no smoothing.
        losses = keras.losses.categorical_crossentropy(
            ops.one_hot(batch["labels"], VOCAB), logits, True, label_smoothing=0.1
        )
        real = ops.cast(mask_of(batch, "labels"), "float32")
        return ops.sum(losses * real) / ops.sum(real)

    objective(_first_row(batch))
    return work_of(compiled(training_step(objective, parts.weights()), batch))


def _transformer(parts: Parts, batch: Arrays) -> Any:
    def embed(path: str, tokens: Any) -> Any:
        x = parts(f"{path}.embed", layers.Embedding, VOCAB, MODEL)(tokens)
        return x * math.sqrt(MODEL) + sinusoids(ops.arange(ops.shape(x)[1]))

    def attention(path: str, x: Any, memory: Any, **options: Any) -> Any:
        layer = parts(path, layers.MultiHeadAttention, HEADS, HEAD)
        return layer(x, memory, **options)

    def feed_forward(path: str, x: Any) -> Any:
        x = parts.dense(f"{path}.hidden", parts.norm(f"{path}.norm", x), FF, "relu")
        return parts.dense(f"{path}.project", x, MODEL)

    x, mask = embed("source_embed", batch["source"]), mask_of(batch, "source")[:, None]
    for path in (f"encoder.{i}" for i in range(cases.TRANSFORMER_LAYERS)):
        norm = parts.norm(f"{path}.norm", x)
        x += attention(f"{path}.self_attn", norm, norm, attention_mask=mask)
        x += feed_forward(f"{path}.output", x)
    memory = parts.norm("memory", x)
    x = embed("decoder.embed", ops.pad(batch["labels"], [[0, 0], [1, 0]])[:, :-1])
    for path in (f"decoder.layers.{i}" for i in range(cases.TRANSFORMER_LAYERS)):
        norm = parts.norm(f"{path}.norm", x)
        x += attention(f"{path}.self_attn", norm, norm, use_causal_mask=True)
        norm = parts.norm(f"{path}.cross_norm", x)
        x += attention(f"{path}.cross_attn", norm, memory, attention_mask=mask)
        x += feed_forward(f"{path}.output", x)
    return parts.dense("decoder.logits", parts.norm("decoder.norm", x), VOCAB)


def _first_row(batch: Arrays) -> Arrays:
    return {name: tf.constant(x[:1]) for name, x in batch.items()}


def _encoding(
    forward: Callable[[Arrays], Any],
    parts: Parts,
    batch: Arrays,
    as_first_layer: bool = False,
) -> Work:
    forward(_first_row(batch))  # builds the layers
    return work_of(
        compiled(forward_and_backward(forward, parts.weights(), as_first_layer), batch)
    )
