"""A Conformer block on 8 x 200 x 512, ragged, forward and backward."""

from benchmarks.models.rows import against_peer

if __name__ == "__main__":
    against_peer(__doc__, "conformer_block", "Keras", goal=1.6, runs=15)
