"""The T5 example and Whisper's features equal those of `transformers`."""

import runpy

import numpy as np
import pytest
import torch

from tests.helpers.models import build, each_target
from tests.helpers.paths import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.reference]
SENTENCES = [
    "translate English to German: The house is wonderful, and the garden is small.",
    "translate English to French: " + "We like long sentences. " * 30,
]


@pytest.fixture(scope="module")
def transformers():
    return pytest.importorskip("transformers")


@each_target
def test_t5_small(transformers, target):
    example = runpy.run_path(str(ROOT / "examples" / "t5" / "translate.py"))
    peer = transformers.T5ForConditionalGeneration.from_pretrained(example["MODEL"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(example["MODEL"])
    batch = tokenizer(SENTENCES, padding=True, return_tensors="pt")
    source = {
        "source": batch.input_ids.numpy(),
        "source_lens": batch.attention_mask.sum(1).numpy(),
    }
    model = example["load_model"](peer.state_dict(), target)
    if target == "torch":
        model.eval().requires_grad_(False)

    labels = peer.generate(**batch, max_new_tokens=40, do_sample=False, num_beams=1)[
        :, 1:
    ]
    lens = (labels != 0).sum(1).numpy()
    found = model.search(**source, beam_size=1)
    np.testing.assert_array_equal(found["decoder_lens"][:, 0], lens)
    np.testing.assert_array_equal(found["decoder"][:, 0, : lens.max()], labels)

    with torch.no_grad():
        expected = peer(**batch, labels=labels.masked_fill(labels == 0, -100))
    targets = {"target": labels.numpy(), "target_lens": lens}
    logits = np.asarray(model(**source, **targets)["logits"])
    is_real = (labels != 0).numpy()
    print("largest difference:", abs(logits - expected.logits.numpy())[is_real].max())
    np.testing.assert_allclose(logits[is_real], expected.logits[is_real], atol=1e-3)
    loss = model.losses(**source, **targets)["ce"]
    assert float(loss.total / loss.count) == pytest.approx(expected.loss.item(), 1e-4)


@each_target
def test_whisper_features(transformers, target):
    spec = """
    dims: {time: dynamic, mel: 80}
    inputs: {x: {shape: [batch, time]}}
    network:
      power: stft(x, size=400, stride=160, convention=whisper)
      logs: log(max(mel_filterbank(power, out_dim=mel, convention=whisper), 1e-10)) / log(10)
      output: (max(logs, reduce_max(logs, axis=[time, mel]) - 8) + 4) / 4
    """
    x = np.random.default_rng(0).normal(size=[1, 3333]).astype("float32")
    extractor = transformers.WhisperFeatureExtractor()
    expected = (
        extractor(x[0], sampling_rate=16000, padding="longest").input_features[0].T
    )
    found = build(spec, target=target).Model()(x=x, x_lens=[3333])["output"]
    np.testing.assert_allclose(found[0], expected, atol=1e-4)
