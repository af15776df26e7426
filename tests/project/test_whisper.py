"""examples/whisper against `transformers`. `make test-whisper` runs these."""

import importlib
import shutil
import subprocess

import numpy as np
import pytest

pytestmark = pytest.mark.slow
SENTENCE = "The weather is very nice today, and we are going to the park."


@pytest.fixture(scope="module")
def example():
    # Imported here, since the default tests run without the `whisper` extra.
    return importlib.import_module("examples.whisper.transcribe")


@pytest.fixture(scope="module")
def wav(tmp_path_factory):
    assert shutil.which("espeak-ng"), "these tests need the program espeak-ng"
    path = tmp_path_factory.mktemp("speech") / "sentence.wav"
    subprocess.run(["espeak-ng", "-s", "140", "-w", path, SENTENCE], check=True)
    return path


@pytest.fixture(scope="module")
def features(example, wav):
    return example.features_of(example.read_audio(wav))


@pytest.fixture(scope="module")
def tokenizer(example):
    return example.WhisperTokenizer.from_pretrained(example.PUBLISHED)


@pytest.fixture(scope="module")
def reference(example, features):
    """The greedy tokens of `transformers`."""
    import torch
    from transformers import WhisperForConditionalGeneration

    theirs = WhisperForConditionalGeneration.from_pretrained(example.PUBLISHED)
    inputs = torch.tensor(features)
    with torch.no_grad():
        tokens = theirs.generate(
            inputs, language="en", task="transcribe", return_dict_in_generate=True
        ).sequences
    return tokens[0].tolist()


def test_the_command_prints_the_transcript_of_transformers(
    example, wav, tokenizer, reference, tmp_path, capsys
):
    example.main([str(wav), "--folder", str(tmp_path)])
    printed = capsys.readouterr().out.strip()
    assert printed == tokenizer.decode(reference, skip_special_tokens=True).strip()
    assert "going to the park" in printed  # so small a model may mishear the rest


@pytest.mark.parametrize(
    "dtype, half",
    [("uint8", 192), ("int16", 2**14), ("int32", 2**30), ("float32", 0.5)],
)
def test_any_wav_becomes_mono_at_16_khz(example, dtype, half, tmp_path):
    example.wavfile.write(tmp_path / "a.wav", 8000, np.full([8000, 2], half, dtype))
    audio = example.read_audio(tmp_path / "a.wav")
    assert audio.shape == (16000,)
    np.testing.assert_allclose(audio[100:-100], 0.5, atol=1e-2)


@pytest.mark.parametrize(
    "seconds, options, message",
    [
        (None, [], "No such file"),
        (31, [], "it lasts 31.0 s"),
        (1, ["--language", "elvish"], "elvish"),
        (1, ["--beam-size", "0"], "at least 1"),
    ],
)
def test_bad_input_is_explained(example, seconds, options, message, tmp_path, capsys):
    if seconds:
        example.wavfile.write(tmp_path / "a.wav", 100, np.zeros(100 * seconds, "int16"))
    with pytest.raises(SystemExit, match="2"):
        example.main([str(tmp_path / "a.wav"), *options])
    assert message in capsys.readouterr().err
