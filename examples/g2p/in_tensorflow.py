"""Training and searching the generated TensorFlow model."""

from pathlib import Path
from typing import Any

import hyper
import numpy as np
import tensorflow as tf
from lexicon import Batch, Lexicon, batches_from, make_batch
from tqdm import tqdm


def train(model: Any, lexicon: Lexicon, steps: int, folder: Path) -> list[float]:
    """Goes on from the last checkpoint, if any. Returns the loss of every step."""
    schedule = tf.keras.optimizers.schedules.CosineDecay(
        0.0,
        steps,
        warmup_target=hyper.LEARNING_RATE,
        warmup_steps=hyper.WARMUP_STEPS,
    )
    optimizer = tf.keras.optimizers.Adam(
        schedule,
        beta_2=hyper.BETA_2,
        epsilon=hyper.EPSILON,
        global_clipnorm=hyper.LARGEST_NORM,
    )
    weights = model.trainable_variables
    optimizer.build(weights)
    curve = tf.Variable(tf.zeros([0]), shape=[None])
    checkpoint = tf.train.Checkpoint(model=model, optimizer=optimizer, curve=curve)
    manager = tf.train.CheckpointManager(checkpoint, folder, max_to_keep=1)
    manager.restore_or_initialize()
    done = int(optimizer.iterations)
    if done:
        print(f"Resuming after step {done}")

    def train_step(batch: Batch) -> None:
        with tf.GradientTape() as tape:
            ce = model.losses(**batch, training=True)["ce"]
            loss = ce.total / ce.count
        optimizer.apply(tape.gradient(loss, weights), weights)
        curve.assign(tf.concat([curve, [loss]], axis=0))

    train_step = compiled(train_step)
    progress = tqdm(range(done, steps), "training", initial=done, total=steps)
    for step, batch in zip(progress, batches_from(lexicon, done), strict=False):
        train_step(batch)
        if (step + 1) % hyper.SAVE_EVERY == 0 or step + 1 == steps:
            manager.save()
            progress.set_postfix(loss=np.mean(curve[-hyper.SAVE_EVERY :]))
    return list(curve.numpy())


def compiled(function: Any) -> Any:
    """A function of a batch as one graph, which serves all sizes."""
    example = make_batch([("a", ["AH"])])
    sizes = {k: tf.TensorSpec([None] * x.ndim, x.dtype) for k, x in example.items()}
    return tf.function(function, input_signature=[sizes], autograph=False)


def searcher(model: Any) -> Any:
    """A function from a batch to the results of a search."""
    return compiled(lambda batch: model.search(**batch, beam_size=hyper.BEAM_SIZE))


def outputs(model: Any, batch: Batch) -> Any:
    return model(**batch)
