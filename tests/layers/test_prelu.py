"""What the conformance entry of `prelu` cannot show, since its weights are random."""

import numpy as np
import pytest
import tensorflow as tf

from codegen import SpecError
from tests.helpers.models import build, load_text

SPEC = """
    dims: {time: dynamic, feature: 3}
    inputs: {x: {shape: [batch, time, feature]}}
    network: {output: {class: prelu, from: x, %s}}
"""


@pytest.mark.parametrize("option, slope", [("", 0.25), ("weight_init: 0.5", 0.5)])
def test_the_first_slopes_hold_up_to_and_at_zero(option: str, slope: float) -> None:
    model, x = build(SPEC % option).Model(), tf.constant([[[-4.0, 0.0, 2.0]]])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = model(x=x, x_lens=np.int32([1]))["output"]
    assert model.parameters()["output.weight"].numpy().tolist() == [slope] * 3
    assert y[0, 0].numpy().tolist() == [-4 * slope, 0, 2]
    assert tape.gradient(y, x)[0, 0].numpy().tolist() == [slope, slope, 1]


@pytest.mark.parametrize(
    "option", ["axis: feature", "weight_init: 0.25", "weight_init: constant(value=.25)"]
)
def test_a_default_written_out_hashes_alike(option: str) -> None:
    assert load_text(SPEC % option).hash == load_text(SPEC % "").hash


def test_a_dynamic_axis_is_refused() -> None:
    with pytest.raises(SpecError, match="`axis` must be a static dim"):
        load_text(SPEC % "axis: time")


def test_returnn_refuses_orthogonal_slopes() -> None:
    network = load_text(SPEC % "weight_init: orthogonal")
    with pytest.raises(SpecError, match="has no `orthogonal` initialiser"):
        network.render("returnn")
