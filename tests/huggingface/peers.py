"""Compares an imported model with that of `transformers`."""

import numpy as np
import torch

from codegen.commands.main import main
from tests.helpers.models import build


def imported(source, folder):
    """The spec and the weights."""
    spec, weights = folder / "model.yaml", folder / "model.npz"
    assert (
        main(["import", str(source), "-o", str(spec), "--weights", str(weights)]) == 0
    )
    return spec, weights


def ours(target, spec, weights, **params):
    model = build(spec, params, target=target).Model()
    model.load_weights(weights)
    return model.eval().requires_grad_(False) if target == "torch" else model


def with_lens(inputs):
    arrays = {name: x.numpy() for name, x in inputs.items()}
    return arrays | {
        f"{name}_lens": [x.shape[-1]] * len(x) for name, x in inputs.items()
    }


@torch.no_grad()
def assert_same_logits(model, peer, inputs, tolerance):
    expected = peer(**inputs).logits.numpy()
    found = np.asarray(model(**with_lens(inputs))["logits"])
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)
    return found, np.abs(found - expected).max()


def assert_same_greedy_tokens(model, peer, inputs, count):
    """Whisper's own `generate` does more than search, so this is that of any model."""
    from transformers import GenerationMixin

    prompt = inputs.get("decoder_input_ids", inputs.get("input_ids"))
    settings = {"max_new_tokens": count, "do_sample": False, "num_beams": 1}
    expected = GenerationMixin.generate(peer, **inputs, **settings)[
        0, prompt.shape[1] :
    ]
    found = model.search(**with_lens(inputs), beam_size=1)
    labels = np.asarray(found["decoder"])[0, 0, : int(found["decoder_lens"][0, 0])]
    assert labels.tolist() == expected.tolist()
