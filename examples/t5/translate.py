"""Translates with google-t5/t5-small, whose weights it moves into the model of t5.yaml.

python examples/t5/translate.py "translate English to German: The house is small."
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

import codegen

SPEC = Path(__file__).with_name("t5.yaml")
WEIGHT_MAP = Path(__file__).with_name("names.yaml")
MODEL = "google-t5/t5-small"


def load_model(state: Mapping[str, Any], target: str) -> Any:
    """The spec's model, with the `state_dict` of a `T5ForConditionalGeneration`."""
    module: dict[str, Any] = {"__name__": "t5"}
    exec(codegen.load(SPEC).render(target), module)
    model = module["Model"]()
    with tempfile.TemporaryDirectory() as folder:
        theirs, ours = Path(folder, "t5.pt"), Path(folder, "t5.npz")
        torch.save(state, theirs)
        convert = [sys.executable, "-m", "codegen", "convert"]
        subprocess.run([*convert, SPEC, theirs, ours, "--map", WEIGHT_MAP], check=True)
        model.load_weights(ours)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description="Translates with t5-small.")
    parser.add_argument("text", help="such as `translate English to German: Hello.`")
    parser.add_argument("--target", choices=["tensorflow", "torch"], default="torch")
    arguments = parser.parse_args()

    from transformers import AutoTokenizer, T5ForConditionalGeneration

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    state = T5ForConditionalGeneration.from_pretrained(MODEL).state_dict()
    model = load_model(state, arguments.target)
    source = tokenizer(arguments.text).input_ids
    found = model.search(source=[source], source_lens=[len(source)], beam_size=4)
    best = np.asarray(found["decoder"])[0, 0, : int(found["decoder_lens"][0, 0])]
    print(tokenizer.decode(best, skip_special_tokens=True))


if __name__ == "__main__":
    main()
