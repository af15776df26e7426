"""What convolutions, norms, gates and SpecAugment refuse, and what hashes alike."""

import pytest

from codegen import SpecError
from tests.helpers.models import load_text

HEAD = """
dims: {time: dynamic, a: 2, b: 3, feature: 6}
inputs:
  x: {shape: [batch, time, feature]}
  cube: {shape: [batch, time, a, b, feature]}
network:
  output: """
CONV = "class: conv, from: x, out_dim: 4, size: 3"
CUBE = "from: cube, out_dim: 4, size: 3"


@pytest.mark.parametrize(
    "layer, message",
    [
        (f"{{{CONV}, groups: 4}}", "4 groups do not divide `feature=6`"),
        (f"{{{CONV}, groups: 3}}", "3 groups do not divide `output.out=4`"),
        (f"{{{CONV}, axis: feature}}", "`feature` is the feature dim"),
        (f"{{{CONV}, dilation: [1, 2]}}", "`dilation` has 2 values"),
        (f"{{class: conv, {CUBE}, axes: [time, a, b]}}", "1 or 2 axes, not 3"),
        (f"{{class: conv, {CUBE}, axis: b, dilation: 2}}", "5 does not fit into `b=3`"),
        (
            f"{{class: transposed_conv, {CUBE}, axis: a, padding: [3, 3]}}",
            "cuts off all",
        ),
        ("{class: layer_norm, from: x, axis: time}", "must be a static dim"),
        ("{class: rms_norm, from: x, epsilon: 0}", "at least 1e-20"),
        ("{class: group_norm, from: x, groups: 4}", "4 groups do not divide"),
        ("{class: batch_norm, from: x, momentum: 2}", "a share from 0 to 1"),
        ("l2_normalize(x, epsilon=0)", "at least 1e-18"),
        ("l2_normalize(x, axis=batch)", "cannot be the batch dim"),
        ("glu(cube, axis=b)", "`b=3` cannot be cut into 2"),
        ("glu(x, axis=time)", "must be a static dim"),
        ("maxout(x, pieces=4)", "`feature=6` cannot be cut into 4"),
        ("spec_augment(x, time_masks=[3, 1])", "is above the most"),
        ("spec_augment(x, time_masks=[1, 2, 3])", "or `[least, most]`"),
        ("spec_augment(x, feature_axis=time)", "`time` cannot be the features"),
        ("spec_augment(x, strength=x)", "must be a scalar or `[batch]`"),
    ],
)
def test_misuse_is_explained(layer, message):
    with pytest.raises(SpecError) as error:
        load_text(HEAD + layer)
    assert message in str(error.value)


@pytest.mark.parametrize(
    "short, long",
    [
        (f"{{{CONV}}}", f"{{{CONV}, axes: [time], stride: 1, dilation: 1, groups: 1}}"),
        (f"{{{CONV}, padding: same}}", f"{{{CONV}, padding: [1, 1]}}"),
        (
            f"{{class: transposed_conv, {CUBE}}}",
            f"{{class: transposed_conv, {CUBE}, stride: 3}}",
        ),
        ("{class: layer_norm, from: x}", "{class: layer_norm, from: x, axis: feature}"),
        (
            "{class: group_norm, from: cube, groups: 2}",
            "{class: group_norm, from: cube, groups: a, axes: [b, a, time]}",
        ),
        ("l2_normalize(x)", "l2_normalize(x, axis=feature, epsilon=1.0e-12)"),
        ("glu(x, gate=swish)", "glu(x, gate=silu, axis=feature)"),
        ("spec_augment(x)", "spec_augment(x, time_masks=[2, 8], max_feature_width=1)"),
    ],
)
def test_a_default_written_out_hashes_alike(short, long):
    assert load_text(HEAD + short).hash == load_text(HEAD + long).hash
