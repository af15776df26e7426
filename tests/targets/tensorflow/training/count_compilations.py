"""Prints how often XLA compiles a golden's methods, for three batches in turn.

Run with `XLA_FLAGS=--xla_dump_to=FOLDER`, and with the golden's name and that folder.
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

from tests.targets.tensorflow.training.tiny_goldens import mean_loss, signature_of, tiny


def main(name, folder):
    module, batch = tiny(name, xla=True)
    model = module.Model()

    def train(batch):
        with tf.GradientTape() as tape:
            loss = mean_loss(model, batch, training=True)
        gradients = tape.gradient(loss, model.trainable_variables)
        return [tf.convert_to_tensor(gradient) for gradient in gradients]

    def search(batch):
        return model.search(**batch, beam_size=2)

    # Other values and other lengths, the greatest too; then another padded shape.
    shorter = {key: x[::-1] - key.endswith("_lens") for key, x in batch.items()}
    one_row = {key: x[:1] for key, x in batch.items()}
    counts = {}
    for method in [train, search] if hasattr(model, "search") else [train]:
        compiled = tf.function(
            method, [signature_of(batch)], autograph=False, jit_compile=True
        )
        for inputs in (batch, shorter, one_row):
            before = set(folder.glob("*before_optimizations.txt"))
            results = tf.nest.flatten(compiled(inputs))
            assert not any(np.isnan(x).any() for x in results)
            new = set(folder.glob("*before_optimizations.txt")) - before
            counts.setdefault(method.__name__, []).append(len(new))
    print(json.dumps(counts))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
