"""Strided windows stay in place, whatever the longest sequence in the batch is."""

import numpy as np
import pytest

from tests.helpers.models import build, pad_batch, randomize_weights
from tests.helpers.reference import pool
from tests.helpers.reference_convolution import conv

SPEC = """
    params: {step: 1, width: 1, edges: valid}
    dims: {time: dynamic, feature: 2}
    inputs: {x: {shape: [batch, time, feature]}}
    network:
      dense: {class: conv, from: x + 1, out_dim: 3, size: width, stride: step,
              padding: edges}
      depthwise: {class: conv, from: x + 1, out_dim: feature, groups: feature,
                  size: width, stride: step, padding: edges}
      dilated: {class: conv, from: x + 1, out_dim: feature, groups: feature,
                size: width, stride: step, dilation: 2, padding: edges}
      peak: pool(x + 1, mode=max, size=width, stride=step, padding=edges)
      mean: pool(x + 1, mode=average, size=width, stride=step, padding=edges)
    outputs: [dense, depthwise, dilated, peak, mean]
"""


@pytest.mark.parametrize("padding", ["valid", "same", "causal"])
@pytest.mark.parametrize("stride", [2, 3])
@pytest.mark.parametrize("size", [2, 5])
def test_alone_and_batched_equal_the_reference(size, stride, padding):
    params = {"step": stride, "width": size, "edges": padding}
    model = build(SPEC, params).Model()
    w, rng = randomize_weights(model.parameters()), np.random.default_rng(0)
    rows = [rng.normal(size=[n, 2]).astype(np.float32) for n in range(10)]
    batched = model(x=pad_batch(rows), x_lens=np.arange(10))
    for length, x in enumerate(rows):
        alone = model(x=x[None], x_lens=[length])
        expected = {
            "dense": conv(x + 1, w, "dense", [padding], [stride]),
            "depthwise": conv(x + 1, w, "depthwise", [padding], [stride]),
            "dilated": conv(x + 1, w, "dilated", [padding], [stride], [2]),
            "peak": pool(x + 1, np.max, size, stride, padding),
            "mean": pool(x + 1, np.mean, size, stride, padding),
        }
        for name, y in expected.items():
            assert batched[f"{name}_lens"][length] == len(y)
            for found in (
                alone[name].numpy()[0],
                batched[name].numpy()[length, : len(y)],
            ):
                np.testing.assert_allclose(found, y, atol=1e-5, err_msg=name)
