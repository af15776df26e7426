"""Transcribes a WAV file with whisper.yaml and OpenAI's weights. See docs/whisper.md."""

import argparse
import re
import runpy
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.io import wavfile
from scipy.signal import resample_poly
from transformers import WhisperFeatureExtractor, WhisperTokenizer

import codegen

SPEC = Path(__file__).with_name("whisper.yaml")
PUBLISHED = "openai/whisper-tiny"
SAMPLE_RATE, MAX_SECONDS = 16000, 30

# From the published names to the spec's paths: patterns, applied in this order.
RENAMES = {
    r"^model\.": "",
    "embed_tokens": "embed",
    "embed_positions": "positions",
    "self_attn_layer_norm": "norm",
    "encoder_attn_layer_norm": "cross_norm",
    "final_layer_norm": "ff.norm",
    "layer_norm": "norm",
    r"norm\.weight": "norm.scale",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "output",
    "fc1": "ff.hidden",
    "fc2": "ff.project",
}

Floats = NDArray[np.float32]


def convert_weights(path: Path) -> None:
    arrays: dict[str, Any] = {}
    published = load_file(hf_hub_download(PUBLISHED, "model.safetensors"))
    for name, array in published.items():
        for pattern, replacement in RENAMES.items():
            name = re.sub(pattern, replacement, name)
        # PyTorch has [out, in] and [out, in, size], and netgen the reverse of each.
        is_table = name.endswith(("embed.weight", "positions.weight"))
        arrays[name] = array if is_table else array.T
    np.savez(path, **arrays)


def load_model(folder: Path) -> Any:
    """Leaves whisper.py and weights.npz in `folder`: all that the model needs."""
    folder.mkdir(parents=True, exist_ok=True)
    source, weights = folder / "whisper.py", folder / "weights.npz"
    source.write_text(codegen.load(SPEC).render(), encoding="utf-8")
    convert_weights(weights)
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
    """[1, 3000, mel]: Whisper is trained on audio that is padded to 30 seconds."""
    extractor = WhisperFeatureExtractor.from_pretrained(PUBLISHED)
    features = extractor(audio, sampling_rate=SAMPLE_RATE)["input_features"]
    return np.asarray(features, np.float32).transpose(0, 2, 1)


def prompt_for(tokenizer: Any, language: str) -> list[int]:
    """Raises ValueError for a language that Whisper does not know."""
    tokenizer.set_prefix_tokens(language, "transcribe", predict_timestamps=False)
    return list(tokenizer.prefix_tokens[1:])  # the first is the spec's `initial`


def search(model: Any, features: Floats, prompt: list[int], beam: int) -> list[int]:
    """The best hypothesis, with its end token."""
    found = model.search(
        features=features,
        features_lens=[features.shape[1]],
        prompt=[prompt],
        prompt_lens=[len(prompt)],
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
