"""A script: one training step of `generated.Model` on `batch.npz`, under a strategy.

Devices can be split, and a cluster joined, only before TensorFlow has started.
"""

import sys

import numpy as np
import tensorflow as tf


def make_strategy(kind):
    if kind == "workers":
        return tf.distribute.MultiWorkerMirroredStrategy()
    halves = [tf.config.LogicalDeviceConfiguration()] * 2
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, halves)
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


def train_step(model, optimizer, batch):
    """As docs/training.md does it."""
    replica = tf.distribute.get_replica_context()
    with tf.GradientTape() as tape:
        losses = model.losses(**batch, training=True).values()
        counts = replica.all_reduce("SUM", [loss.count for loss in losses])
        objective = sum(
            tf.math.divide_no_nan(loss.total, count)
            for loss, count in zip(losses, counts, strict=True)
        )
    weights = model.trainable_variables
    optimizer.apply(tape.gradient(objective, weights), weights)


def main(kind, name):
    strategy = make_strategy(kind)
    import generated

    with strategy.scope():
        model, optimizer = generated.Model(), tf.keras.optimizers.SGD(0.5)
    whole = dict(np.load("batch.npz"))

    def own_rows(context):
        own = slice(context.replica_id_in_sync_group, None, 2)
        return {key: tf.constant(x[own]) for key, x in whole.items()}

    def step(batch):
        train_step(model, optimizer, batch)
        return [model(**batch, training=True)["mask"] for _ in range(2)]

    batch = strategy.experimental_distribute_values_from_function(own_rows)
    masks = tf.function(lambda batch: strategy.run(step, [batch]))(batch)
    model.save_weights(f"{name}_weights.npz")
    # Gathering also keeps a worker from leaving while the other still needs it.
    np.save(f"{name}_masks.npy", [strategy.gather(mask, axis=0) for mask in masks])


if __name__ == "__main__":
    sys.path.insert(0, ".")
    main(*sys.argv[1:])
