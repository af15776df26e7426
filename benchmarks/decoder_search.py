"""The attention decoder's search with beam 12, on 16 x 200 frames."""

from benchmarks.models.rows import against_peer

if __name__ == "__main__":
    against_peer(__doc__, "decoder_search", "RETURNN", goal=1.5, runs=15)
