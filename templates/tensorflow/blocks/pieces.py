"""Work on a long sequence, piece by piece."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.shared.blocks.replacing import TURNS, replacing
from codegen.templates.tensorflow.blocks.padding import Size, tensor_shape


def values_per_piece(x: tf.Tensor) -> int:
    """What fits a CPU's cache, or else enough to keep a GPU busy."""
    return 2**24 if tf.config.get_visible_devices("GPU") else 2**21


def if_long(
    x: tf.Tensor,
    most_frames: Size,
    is_random: bool,
    in_pieces: typing.Callable,
    at_once: typing.Callable,
) -> typing.Any:
    """Pieces would change the random numbers of a seed, and XLA plans its own memory."""
    if is_random or tf.__internal__.get_enclosing_xla_context():
        return at_once()
    is_long = tensor_shape(x)[1] > most_frames
    if not tf.is_symbolic_tensor(is_long):
        return in_pieces() if is_long else at_once()
    # A loaded SavedModel finds a custom gradient in a function, but not in a bare branch.
    y = tf.cond(is_long, tf.function(in_pieces, autograph=False), at_once)
    return tf.ensure_shape(y, [*x.shape[:2], *y.shape[2:]]) if y.shape.rank else y


def map_recomputing(
    layers: list[tf.Module],
    function: typing.Callable,
    pieces: list[tf.Tensor],
    shared: list[tf.Tensor],
) -> tf.Tensor:
    """`function(i, *(x[:, i] for x in pieces), *shared)` for each `i`.

    Gradients run it again. It may use the weights of `layers`.
    """
    # The weights become arguments, since the gradient's loop cannot read a variable.
    weights = [
        (layer, name, tf.convert_to_tensor(x))
        for owner in layers
        for layer in (owner, *owner.submodules)
        for name, x in vars(layer).items()
        if isinstance(x, (tf.Tensor, tf.Variable))
    ]
    cut = len(pieces)

    def run(i: tf.Tensor, *tensors: tf.Tensor) -> tf.Tensor:
        given = cut + len(shared)
        pairs = zip(weights, tensors[given:], strict=True)
        with TURNS.lock(), replacing([(*place[:2], x) for place, x in pairs]):
            return function(i, *tensors[:given])

    @tf.custom_gradient
    def run_all(*tensors: tf.Tensor) -> tuple:
        count = tf.shape(tensors[0])[0]

        def inputs(i: tf.Tensor) -> list[tf.Tensor]:
            return [*(x[i] for x in tensors[:cut]), *tensors[cut:]]

        def gradient(d_y: tf.Tensor) -> list[tf.Tensor]:
            def step(i: tf.Tensor, arrays: list, sums: list) -> tuple:
                given = inputs(i)
                with tf.GradientTape() as tape:
                    tape.watch(given)
                    y = run(i, *given)
                parts = tape.gradient(y, given, d_y[i], "zero")
                arrays = [array.write(i, parts[n]) for n, array in enumerate(arrays)]
                sums = [total + parts[n] for n, total in enumerate(sums, cut)]
                return i + 1, arrays, sums

            arrays = [tf.TensorArray(tf.float32, count) for _ in pieces]
            start = 0, arrays, [tf.zeros_like(x) for x in tensors[cut:]]
            _, arrays, sums = tf.while_loop(
                lambda i, *_: i < count, step, start, parallel_iterations=1
            )
            return [*(array.stack() for array in arrays), *sums]

        @tf.autograph.experimental.do_not_convert
        def run_unrecorded(i: tf.Tensor) -> tf.Tensor:
            """An eager tape would keep all that each piece computes."""
            return run(i, *map(tf.stop_gradient, inputs(i)))

        y = tf.map_fn(
            run_unrecorded,
            tf.range(count),
            fn_output_signature=tf.float32,
            parallel_iterations=1,
        )
        return y, gradient

    def swapped(x: tf.Tensor) -> tf.Tensor:
        return tf.transpose(x, [1, 0, *range(2, x.shape.rank)])

    # With copies, since the gradient of a `cond` reads only what its branch has made.
    whole = map(tf.identity, [*shared, *(x for _, _, x in weights)])
    return swapped(run_all(*map(swapped, pieces), *whole))
