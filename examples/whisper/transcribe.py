"""Transcribes a WAV file with OpenAI's Whisper-tiny. See docs/importing.md."""

import argparse
import runpy
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import wavfile
from scipy.signal import resample_poly
from transformers import WhisperFeatureExtractor, WhisperTokenizer

PUBLISHED = "openai/whisper-tiny"
SAMPLE_RATE, MAX_SECONDS = 16000, 30

Floats = NDArray[np.float32]


def load_model(folder: Path) -> Any:
    """Leaves whisper.py and weights.npz in `folder`: all that the model needs."""
    folder.mkdir(parents=True, exist_ok=True)
    spec, source, weights = (
        folder / name for name in ("whisper.yaml", "whisper.py", "weights.npz")
    )
    netgen = [sys.executable, "-m", "codegen"]
    subprocess.run(
        [*netgen, "import", f"hf:{PUBLISHED}", "-o", spec, "--weights", weights],
        check=True,
    )
    subprocess.run([*netgen, "render", spec, "-o", source], check=True)
    model = runpy.run_path(str(source))["Model"]()
    model.load_weights(str(weights))
    return model


def read_audio(path: Path) -> Floats:
    """Mono samples between -1 and 1, at Whisper's rate."""
    rate, samples = wavfile.read(path)
    if not 0 < len(samples) <= MAX_SECONDS * rate:
        seconds = len(samples) / rate
        raise ValueError(f"it lasts {seconds:.1f} s; Whisper takes up to {MAX_SECONDS}")
    if samples.dtype == np.uint8:
        samples = samples / 128 - 1
    elif samples.dtype.kind == "i":
        samples = samples / -float(np.iinfo(samples.dtype).min)
    mono = samples.reshape(len(samples), -1).mean(axis=1)
    return np.asarray(resample_poly(mono, SAMPLE_RATE, rate), np.float32)


def features_of(audio: Floats) -> Floats:
    """[1, mel, 3000]: Whisper is trained on audio that is padded to 30 seconds."""
    extractor = WhisperFeatureExtractor.from_pretrained(PUBLISHED)
    features = extractor(audio, sampling_rate=SAMPLE_RATE)["input_features"]
    return np.asarray(features, np.float32)


def prompt_for(tokenizer: Any, language: str) -> list[int]:
    """Raises ValueError for a language that Whisper does not know."""
    tokenizer.set_prefix_tokens(language, "transcribe", predict_timestamps=False)
    return list(tokenizer.prefix_tokens)


def search(model: Any, features: Floats, prompt: list[int], beam: int) -> list[int]:
    """The best hypothesis, with its end token."""
    found = model.search(
        input_features=features,
        input_features_lens=[features.shape[2]],
        decoder_input_ids=[prompt],
        decoder_input_ids_lens=[len(prompt)],
        beam_size=beam,
    )
    return list(found["decoder"][0, 0, : found["decoder_lens"][0, 0]].numpy())


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wav", type=Path, help=f"at most {MAX_SECONDS} seconds")
    parser.add_argument("--language", default="en")
    parser.add_argument("--beam-size", type=int, default=1)
    parser.add_argument("--folder", type=Path, default=Path("build", "whisper"))
    args = parser.parse_args(arguments)
    if args.beam_size < 1:
        parser.error("--beam-size must be at least 1")
    try:
        audio = read_audio(args.wav)
    except (OSError, ValueError) as error:
        parser.error(f"cannot use {args.wav}: {error}")
    tokenizer = WhisperTokenizer.from_pretrained(
        PUBLISHED, clean_up_tokenization_spaces=False
    )
    try:
        prompt = prompt_for(tokenizer, args.language)
    except ValueError as error:
        parser.error(str(error))

    tokens = search(load_model(args.folder), features_of(audio), prompt, args.beam_size)
    print(str(tokenizer.decode(tokens, skip_special_tokens=True)).strip())


if __name__ == "__main__":
    main()
