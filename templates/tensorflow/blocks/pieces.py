"""Work on a long sequence, piece by piece."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.shared.blocks.replacing import TURNS, replacing
from codegen.templates.tensorflow.blocks.padding import tensor_shape


def if_long(
    x: tf.Tensor,
    most_frames: int,
    is_random: bool,
    in_pieces: typing.Callable,
    at_once: typing.Callable,
) -> tf.Tensor:
    """Pieces would change the random numbers of a seed, and XLA plans its own memory."""
    if is_random or tf.__internal__.get_enclosing_xla_context():
        return at_once()
    is_long = tensor_shape(x)[1] > most_frames
    if not tf.is_tensor(is_long):
        return in_pieces() if is_long else at_once()
    y = tf.cond(is_long, in_pieces, at_once)
    return tf.ensure_shape(y, [*x.shape[:-1], None])


def map_recomputing(
    owner: tf.Module, function: typing.Callable, pieces: tf.Tensor, *shared: tf.Tensor
) -> tf.Tensor:
    """`function(i, pieces[:, i], *shared)` for each `i`, which gradients run again."""
    # The weights become arguments, since the gradient's loop cannot read a variable.
    weights = [
        (layer, name, tf.convert_to_tensor(x))
        for layer in (owner, *owner.submodules)
        for name, x in vars(layer).items()
        if isinstance(x, (tf.Tensor, tf.Variable))
    ]

    def run(i: tf.Tensor, piece: tf.Tensor, *others: tf.Tensor) -> tf.Tensor:
        pairs = zip(weights, others[len(shared) :], strict=True)
        with TURNS.lock(), replacing([(*place[:2], x) for place, x in pairs]):
            return function(i, piece, *others[: len(shared)])

    @tf.custom_gradient
    def run_all(pieces: tf.Tensor, *others: tf.Tensor) -> tuple:
        count = tf.shape(pieces)[0]

        def gradient(d_y: tf.Tensor) -> list[tf.Tensor]:
            def step(i: tf.Tensor, d_pieces: tf.TensorArray, sums: list) -> tuple:
                given = [pieces[i], *others]
                with tf.GradientTape() as tape:
                    tape.watch(given)
                    y = run(i, *given)
                d_piece, *parts = tape.gradient(y, given, d_y[i], "zero")
                sums = [total + part for total, part in zip(sums, parts, strict=True)]
                return i + 1, d_pieces.write(i, d_piece), sums

            start = 0, tf.TensorArray(tf.float32, count), [*map(tf.zeros_like, others)]
            _, d_pieces, sums = tf.while_loop(
                lambda i, *_: i < count, step, start, parallel_iterations=1
            )
            return [d_pieces.stack(), *sums]

        y = tf.map_fn(
            lambda i: run(i, pieces[i], *others),
            tf.range(count),
            fn_output_signature=tf.float32,
            parallel_iterations=1,
        )
        return y, gradient

    pieces = tf.transpose(pieces, [1, 0, 2, 3])
    # With copies, since the gradient of a `cond` reads only what its branch has made.
    y = run_all(pieces, *map(tf.identity, [*shared, *(x for _, _, x in weights)]))
    return tf.transpose(y, [1, 0, 2, 3])
