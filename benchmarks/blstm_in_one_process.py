"""TensorFlow: a BLSTM on lengths of 120 to 200, with only its weights' gradients."""

from functools import partial

from benchmarks.harness import compare, print_speed, time_call
from benchmarks.models import generated, keras_peer
from benchmarks.models.rows import check_equal

if __name__ == "__main__":
    ours, theirs = generated.blstm(as_first_layer=True), keras_peer.blstm(True)
    check_equal(ours.results, theirs.results, "netgen and Keras")
    sides = partial(time_call, ours.run), partial(time_call, theirs.run)
    print_speed("BLSTM against Keras", compare(*sides, runs=9))
