"""Random layers in training, which have no reference to equal."""

import numpy as np
import pytest
import torch

from tests.helpers.models import build

ONES = np.ones([64, 40, 20], np.float32)
LENS = np.arange(64) % 41


def spec_of(layer):
    return f"""
        dims: {{time: dynamic, feature: 20}}
        inputs:
          x: {{shape: [batch, time, feature]}}
        network:
          output: {layer}
    """


def trained(layer):
    torch.manual_seed(0)
    model = build(spec_of(layer), target="torch").Model()
    return model, model(x=ONES, x_lens=[40] * 64)["output"]


def test_dropout_drops_its_share_and_shares_its_mask_along_other_axes():
    _, y = trained("dropout(x, rate=0.2, axes=[feature])")
    assert y.unique().tolist() == [0, 1.25]
    assert (y == 0).float().mean() == pytest.approx(0.2, abs=0.04)
    assert (y == y[:, :1]).all() and (y[0] != y[1]).any()


@pytest.mark.parametrize(
    "options",
    ["", ", frames_per_time_mask: 4, max_time_width: 2", ", strength: 0.5, value: 3"],
)
def test_spec_augment_hides_as_much_as_in_tensorflow(options):
    spec = spec_of(f"{{class: spec_augment, from: x{options}}}")
    batch = {"x": np.tile(ONES, [30, 1, 1]), "x_lens": np.tile(LENS, 30)}
    torch.manual_seed(0)
    found = build(spec, target="torch").Model()(**batch)["output"].numpy()
    expected = build(spec).Model()(**batch, training=True)["output"].numpy()
    for axes in (0, 1), (0, 2):
        np.testing.assert_allclose(found.mean(axes), expected.mean(axes), atol=0.06)


IN_A_LOOP = """{class: rec, axis: time, network: {
    output: {class: lstm, from: [rec_unstack(x), prev:output], out_dim: 8, %s}}}"""
WHOLE = "{class: lstm, from: x, out_dim: 8, %s}"


@pytest.mark.parametrize("layer", [WHOLE, IN_A_LOOP], ids=["whole", "in a loop"])
def test_weight_dropout_keeps_one_mask_for_all_rows_and_steps(layer):
    model, y = trained(layer % "recurrent_weight_dropout: 0.4")
    y.sum().backward()
    (weight,) = [x for key, x in model.named_parameters() if "recurrent" in key]
    assert (weight.grad == 0).float().mean() == pytest.approx(0.4, abs=0.1)


@pytest.mark.parametrize("layer", [WHOLE, IN_A_LOOP], ids=["whole", "in a loop"])
def test_a_sequence_keeps_its_mask_of_the_candidate(layer):
    _, y = trained(layer % "candidate_dropout: 0.3")
    is_dropped = y == 0
    assert (is_dropped == is_dropped[:, :1]).all()
    assert is_dropped.float().mean() == pytest.approx(0.3, abs=0.06)


def test_zoneout_keeps_its_share_of_the_old_values():
    _, y = trained(WHOLE % "hidden_zoneout: 0.3")
    assert (y[:, 0] == 0).float().mean() == pytest.approx(0.3, abs=0.06)


@pytest.mark.parametrize(
    "layer",
    [
        WHOLE % "recurrent_dropout: 0.5",
        "{class: self_attention, from: x, heads: 2, dropout: 0.5}",
    ],
)
def test_equal_rows_differ_only_in_training(layer):
    model, y = trained(layer)
    assert not torch.allclose(y[0], y[1], atol=1e-4)
    y = model.eval()(x=ONES, x_lens=[40] * 64)["output"]
    assert torch.allclose(y[0], y[1], atol=1e-6)
