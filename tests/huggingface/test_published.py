"""Published models give the logits and the greedy tokens of `transformers`."""

import pytest
import torch

from tests.huggingface.peers import (
    assert_same_greedy_tokens,
    assert_same_logits,
    imported,
    ours,
)

pytestmark = [pytest.mark.slow, pytest.mark.reference]
IDS = torch.tensor([[464, 1695, 286, 4881, 318, 1]])
NOISE = torch.randn([1, 240000], generator=torch.Generator().manual_seed(0))
TO_TEXT = {"input_ids": IDS, "decoder_input_ids": torch.tensor([[0, 37]])}
MODELS = {
    "openai/whisper-tiny": {
        "input_features": NOISE.reshape(1, 80, 3000) / 4,
        "decoder_input_ids": torch.tensor([[50258, 50259, 50359, 50363]]),
    },
    "facebook/wav2vec2-base-960h": {"input_values": NOISE[:, :16000]},
    "HuggingFaceTB/SmolLM2-135M-Instruct": {"input_ids": IDS},
    "Qwen/Qwen2.5-0.5B": {"input_ids": IDS},
    "openai-community/gpt2": {"input_ids": IDS},
    "google-t5/t5-small": TO_TEXT,
    "google/flan-t5-small": TO_TEXT,
}


@pytest.mark.parametrize("name", MODELS)
def test_a_published_model(name, tmp_path, capfd):
    transformers = pytest.importorskip("transformers")
    try:
        config = transformers.AutoConfig.from_pretrained(name)
    except OSError:
        pytest.skip(f"{name} cannot be downloaded")
    files, inputs = imported(f"hf:{name}", tmp_path), MODELS[name]
    assert "warning" not in capfd.readouterr().err
    kind = getattr(transformers, config.architectures[0])
    peer = kind.from_pretrained(name, dtype=torch.float32)
    for target in "torch", "tensorflow":
        searches = "input_values" not in inputs
        model = ours(target, *files, **({"max_new_tokens": 8} if searches else {}))
        _, difference = assert_same_logits(model, peer, inputs, 1e-3)
        print(f"largest difference, {name} in {target}: {difference:.1e}")
        if searches:
            assert_same_greedy_tokens(model, peer, inputs, 8)
    files[1].unlink()
