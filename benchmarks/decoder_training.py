"""A training step of the attention decoder, on 16 x 200 frames and 40 labels."""

from benchmarks.models.rows import against_peer

if __name__ == "__main__":
    against_peer(__doc__, "decoder_training", "RETURNN", goal=1.5, runs=15)
