"""Only the matrix products of each model, on its padded batch."""

from typing import Any, NamedTuple

import tensorflow as tf

from benchmarks.models import cases
from benchmarks.models.cases import (
    BEAM,
    EMBED,
    FF,
    HEADS,
    HIDDEN,
    LABELS,
    MFCC,
    MODEL,
    TRANSFORMER_LAYERS,
    VOCAB,
    Work,
)

HEAD = MODEL // HEADS


class Product(NamedTuple):
    """[rows, inner] @ [inner, columns], done `times` times, on `stack` pairs at once."""

    rows: int
    inner: int
    columns: int
    times: int = 1
    stack: int = 0


def blstm() -> Work:
    rows, steps, _ = cases.blstm_batch()["x"].shape
    inputs = Product(rows * steps, HIDDEN, 4 * HIDDEN, 2)
    return _work(
        _trained([inputs, Product(rows, HIDDEN, 4 * HIDDEN, 2 * steps)], steps)
    )


def conformer_block() -> Work:
    rows, steps, _ = cases.conformer_batch()["x"].shape
    frames = rows * steps
    products = [
        *_feed_forward(frames, 2),
        Product(frames, MODEL, MODEL, 5),
        Product(frames, MODEL, 2 * MODEL),
        Product(2 * steps, MODEL, MODEL),
        Product(steps, HEAD, 2 * steps, stack=rows * HEADS),
        *_attention(rows, steps, steps, 1),
    ]
    return _work(_trained(products))


def transformer_training() -> Work:
    rows, steps = cases.translation_batch()["source"].shape  # as for the labels
    products = [
        *_feed_forward(rows * steps, 2 * TRANSFORMER_LAYERS),
        Product(rows * steps, MODEL, MODEL, 12 * TRANSFORMER_LAYERS),
        *_attention(rows, steps, steps, 3 * TRANSFORMER_LAYERS),
        Product(rows * steps, MODEL, VOCAB),
    ]
    return _work(_trained(products))


def transformer_search(steps: int) -> Work:
    (rows, tokens), layers = cases.sentence()["source"].shape, TRANSFORMER_LAYERS
    products = [
        *_feed_forward(rows * tokens, layers),
        Product(rows * tokens, MODEL, MODEL, 6 * layers),
        *_attention(rows, tokens, tokens, layers),
        *_feed_forward(rows * BEAM, layers * steps),
        Product(rows * BEAM, MODEL, MODEL, 6 * layers * steps),
        *_attention(rows * BEAM, 1, steps // 2, layers * steps),  # the mean history
        *_attention(rows, BEAM, tokens, layers * steps),
        Product(rows * BEAM, MODEL, VOCAB, steps),
    ]
    return _work(products)


def decoder_training() -> Work:
    batch = cases.speech_batch()
    (rows, frames, _), steps = batch["data"].shape, batch["labels"].shape[1]
    logits = Product(rows * steps, 3 * HIDDEN + EMBED, LABELS)
    decoder = [*_decoder_steps(rows, 1, frames // cases.POOL, steps), logits]
    return _work(_trained(_encoder(rows, frames), frames) + _trained(decoder, steps))


def decoder_search() -> Work:
    rows, frames, _ = cases.utterances()["data"].shape
    steps = frames // cases.POOL
    logits = Product(rows * BEAM, 3 * HIDDEN + EMBED, LABELS, steps)
    decoder = _decoder_steps(rows, BEAM, steps, steps)
    return _work([*_encoder(rows, frames), *decoder, logits])


def _feed_forward(rows: int, times: int) -> list[Product]:
    return [Product(rows, MODEL, FF, times), Product(rows, FF, MODEL, times)]


def _attention(rows: int, queries: int, keys: int, times: int) -> list[Product]:
    scores = Product(queries, HEAD, keys, times, rows * HEADS)
    return [scores, scores._replace(inner=keys, columns=HEAD)]


def _encoder(rows: int, frames: int) -> list[Product]:
    return [
        Product(rows * frames, MFCC, 4 * HIDDEN, 2),
        Product(rows, HIDDEN, 4 * HIDDEN, 2 * frames),
        Product(rows * frames // cases.POOL, 2 * HIDDEN, HIDDEN),
    ]


def _decoder_steps(rows: int, beam: int, frames: int, steps: int) -> list[Product]:
    return [
        Product(rows * beam, 3 * HIDDEN + EMBED, 4 * HIDDEN, steps),
        Product(rows * beam, HIDDEN, HIDDEN, steps),
        Product(rows * beam * frames, HIDDEN, 1, steps),
        Product(beam, frames, 2 * HIDDEN, steps, rows),
    ]


def _trained(products: list[Product], steps: int = 0) -> list[Product]:
    """With those of both gradients. In a loop, a weight's is one for all `steps`."""
    backward = []
    for p in products:
        joined = steps if steps and p.times % steps == 0 and not p.stack else 1
        backward += [
            p._replace(inner=p.columns, columns=p.inner),
            Product(p.inner, p.rows * joined, p.columns, p.times // joined, p.stack),
        ]
    return products + backward


def _work(products: list[Product]) -> Work:
    def operand(stack: int, *shape: int) -> Any:
        return tf.random.stateless_normal([stack, *shape] if stack else shape, [0, 0])

    def multiply(operands: list[tuple[Any, Any]]) -> Any:
        last = tf.no_op()
        for product, (a, b) in zip(products, operands, strict=True):
            for _ in range(product.times):
                with tf.control_dependencies([last]):
                    last = a @ b
        return last

    # The optimiser would drop the products, since nothing reads them.
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    graph = tf.function(multiply, autograph=False)
    operands = [
        (operand(p.stack, p.rows, p.inner), operand(p.stack, p.inner, p.columns))
        for p in products
    ]
    graph(operands)  # traces it while the other sides get ready
    return Work(lambda: graph(operands).numpy(), {})
