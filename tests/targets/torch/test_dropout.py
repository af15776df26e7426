"""The quick dropout keeps its share."""

import pytest
import torch

from tests.helpers.models import load_text


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5, 0.9])
def test_the_share_that_dropout_drops(rate):
    spec = (
        "inputs: {x: {shape: [batch, 1001]}}\nnetwork: {output: 'dropout(x, rate=%s)'}"
    )
    torch.manual_seed(0)
    module = {"__name__": "x"}
    exec(load_text(spec % rate).render("torch"), module)
    y = module["Model"]()(x=torch.ones([999, 1001]))["output"]
    assert float((y == 0).float().mean()) == pytest.approx(rate, abs=0.002)
    assert float(y.max()) == pytest.approx(1 / (1 - rate), 1e-4)
