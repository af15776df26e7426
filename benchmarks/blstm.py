"""A BLSTM on 16 x 200 x 256, ragged, forward and backward."""

from benchmarks.models.rows import against_peer

if __name__ == "__main__":
    against_peer(__doc__, "blstm", "Keras", goal=3, runs=15)
