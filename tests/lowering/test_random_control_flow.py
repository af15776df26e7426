"""Generated loops and branches, in one another, compute what NumPy does row by row."""

import itertools

import numpy as np
import pytest
from hypothesis import Phase, given, note, settings
from hypothesis import strategies as st

from tests.helpers.models import build, pad_batch, randomize_weights
from tests.helpers.random_control_flow import FEATURES, Generator
from tests.helpers.torch_models import TorchModel

LENGTHS = {"x": [3, 0, 1, 2], "y": [1, 2, 0, 2], "table": [2] * 4}
generators = st.randoms(use_true_random=True).map(Generator)
render_options = st.fixed_dictionaries(
    {"optimize": st.sampled_from([True, True, False]), "xla": st.booleans()}
)


def check_equal_to_numpy(generator, options):
    note(generator.spec)
    model = build(generator.spec, **options).Model()
    weights, rng = randomize_weights(model.parameters()), np.random.default_rng(0)
    models = model, TorchModel(generator.spec, weights, **options)
    rows = {
        name: [rng.normal(size=[n, FEATURES]).astype(np.float32) for n in lengths]
        for name, lengths in LENGTHS.items()
    }
    rows["start"] = list(rng.normal(size=[4, FEATURES]).astype(np.float32))
    batch = {name: pad_batch(sequences) for name, sequences in rows.items()}
    flags = (True, False) if "cond" in generator.kinds else (True,)
    for flag, each in itertools.product(flags, models):
        found = each(**batch, x_lens=LENGTHS["x"], y_lens=LENGTHS["y"], flag=flag)
        for number, y in enumerate(np.asarray(found["output"])):
            row = {name: x[number].astype(np.float64) for name, x in rows.items()}
            expected = generator.reference(row | {"flag": flag}, weights)
            np.testing.assert_allclose(y, expected, rtol=1e-3, atol=1e-3)


@settings(max_examples=4, phases=[Phase.generate])
@given(generators, render_options)
def test_a_network_equals_its_reference(generator, options):
    check_equal_to_numpy(generator, options)


@pytest.mark.slow
@settings(max_examples=100, phases=[Phase.generate])
@given(generators, render_options)
def test_many_more_networks(generator, options):
    check_equal_to_numpy(generator, options)
