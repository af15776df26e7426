"""The `tf.function`s that netgen's models and Keras's are both run in."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from benchmarks.models.cases import Arrays, Work


def compiled(
    function: Callable[[Arrays], Any], batch: Arrays, xla: bool = False
) -> Callable[[], Any]:
    """Calls `function(batch)` as a graph that is traced for any batch size and length."""
    signature = {
        name: tf.TensorSpec([None] * min(x.ndim, 2) + list(x.shape[2:]), x.dtype)
        for name, x in batch.items()
    }
    graph = tf.function(
        function, input_signature=[signature], jit_compile=xla, autograph=False
    )
    tensors = tf.nest.map_structure(tf.constant, batch)

    def run() -> Any:
        results = graph(tensors)
        tf.test.experimental.sync_devices()
        return results

    return run


def forward_and_backward(
    forward: Callable[[Arrays], Any], weights: Arrays, as_first_layer: bool = False
) -> Callable[[Arrays], Arrays]:
    """An encoder's result, and the gradients of its weights and of an input that needs one."""

    def step(batch: Arrays) -> Arrays:
        inputs = {} if as_first_layer else {"x": batch["x"]}
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            y = forward(batch)
            loss = tf.nn.l2_loss(y - 1)
        return {"y": y, **tape.gradient(loss, inputs | weights)}

    return step


def training_step(
    objective: Callable[[Arrays], Any], weights: Arrays
) -> Callable[[Arrays], Arrays]:
    """An update with Adam. Gives the loss and the gradients."""
    optimizer = tf.keras.optimizers.Adam(1e-4)
    optimizer.build(list(weights.values()))

    def step(batch: Arrays) -> Arrays:
        with tf.GradientTape() as tape:
            loss = objective(batch)
        gradients = tape.gradient(loss, weights)
        optimizer.apply([gradients[path] for path in weights], list(weights.values()))
        return {"loss": loss, **gradients}

    return step


def work_of(run: Callable[[], Arrays]) -> Work:
    return Work(
        run, {name: tf.convert_to_tensor(x).numpy() for name, x in run().items()}
    )
