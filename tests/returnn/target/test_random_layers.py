"""In training, RETURNN draws other numbers than we do, from the same distribution."""

import numpy as np
import pytest

from tests.helpers.models import load_text
from tests.returnn.target.comparison import Comparison, run_in_returnn

pytestmark = pytest.mark.slow
SPEC = """
dims: {time: dynamic, feature: 40, hidden: 30}
inputs:
  x: {shape: [batch, time, feature]}
network:
  one: dropout(x, rate=0.25)
  other: dropout(x, rate=0.25)
  shared: dropout(x, rate=0.25, axes=feature)
  first: last(x)
  loop: {class: rec, axis: time, network: {output: "dropout(first, rate=0.25)"}}
  hidden: spec_augment(x, time_masks=[1, 3], max_time_width=5, feature_masks=2)
  zoned: {class: lstm, from: x, out_dim: hidden, hidden_zoneout: 0.25}
outputs: [one, other, shared, loop, hidden, zoned]
"""
ROWS, FRAMES = 200, 30


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    batch = {
        "x": np.ones((ROWS, FRAMES, 40), "float32"),
        "x_lens": np.full(ROWS, FRAMES, "int32"),
    }
    folder = tmp_path_factory.mktemp("random") / "job"
    comparison = Comparison(load_text(SPEC), batch, folder, training=True, stddev=0.05)
    run_in_returnn([comparison])
    return comparison.theirs(), comparison.ours()


@pytest.mark.parametrize("name", ["one", "shared", "loop", "hidden"])
def test_zeros_are_as_common_and_as_clustered(results, name):
    def statistics(x):
        zero = x == 0
        neighbours = [(np.diff(zero, axis=axis) != 0).mean() for axis in range(3)]
        return [zero.mean(), x.max(), *neighbours]

    theirs, ours = (statistics(found[name]) for found in results)
    np.testing.assert_allclose(theirs, ours, atol=0.03)


def test_two_dropouts_of_one_layer_are_independent(results):
    theirs, _ = results
    assert np.mean((theirs["one"] == 0) & (theirs["other"] == 0)) == pytest.approx(
        1 / 16, abs=0.01
    )


def test_zoneout_keeps_its_share_of_the_first_state(results):
    theirs, _ = results
    assert np.mean(theirs["zoned"][:, 0] == 0) == pytest.approx(0.25, abs=0.03)
