"""A training step of a Transformer, on 16 pairs of up to 40 tokens."""

from benchmarks.models.rows import against_peer

if __name__ == "__main__":
    against_peer(__doc__, "transformer_training", "Keras", goal=1.4, runs=15)
