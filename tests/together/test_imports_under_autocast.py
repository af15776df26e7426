"""An imported net dict under autocast stays near its float32 results, and trains."""

import inspect

import pytest
import torch

from codegen.running.batches import random_batch
from tests.helpers.models import build, load_text
from tests.returnn.importer.cases import CASES, QUICK


def results(model, batch):
    """The outputs and losses that are floats. Each search must run too."""

    def call(method, **settings):
        names = inspect.signature(method).parameters
        return method(**{k: x for k, x in batch.items() if k in names}, **settings)

    found = call(model.forward)
    if hasattr(model, "losses"):
        found |= {f"loss {k}": x.total for k, x in call(model.losses).items()}
    if hasattr(model, "search"):
        searched = call(model.search, beam_size=2)
        assert all(
            x.dtype == torch.float32 for k, x in searched.items() if "scores" in k
        )
    return {name: x for name, x in found.items() if x.is_floating_point()}


@pytest.mark.parametrize(
    "name",
    [x if x in QUICK else pytest.param(x, marks=pytest.mark.slow) for x in CASES],
)
def test_bfloat16_is_near_float32(name, tmp_path):
    case = CASES[name]
    text = case.imported(tmp_path).text
    model = build(text, target="torch").Model().train(case.is_training)
    batch = random_batch(load_text(text)._graph, list(case.frames), 0, 0)
    torch.manual_seed(0)
    expected = results(model, batch)
    torch.manual_seed(0)
    with torch.autocast("cpu", torch.bfloat16):
        found = results(model, batch)
    for key, x in found.items():
        assert x.dtype == torch.float32 or not key.startswith("loss "), key
        wanted = expected[key].detach()
        scale = wanted[wanted.isfinite()].abs().amax().item() if wanted.numel() else 0
        is_near = torch.isclose(
            x.float(), wanted, 0, 0.1 * scale + 0.01, equal_nan=True
        )
        # Rounding may tip a comparison or an argmax, and so change a few values.
        assert (~is_near).sum() <= 0.1 * x.numel(), key
    if terms := [x.float().sin().sum() for x in found.values() if x.requires_grad]:
        sum(terms).backward()
        assert all(
            w.grad.isfinite().all() for w in model.parameters() if w.grad is not None
        )
