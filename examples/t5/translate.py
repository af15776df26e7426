"""Translates with google-t5/t5-small, whose weights it moves into the model of t5.yaml.

python examples/t5/translate.py "translate English to German: The house is small."
"""

from __future__ import annotations

import argparse
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import codegen

SPEC = Path(__file__).with_name("t5.yaml")
MODEL = "google-t5/t5-small"
# From the keys of `transformers` to our paths. Each is applied in turn.
_RENAMES = [
    (r"^shared", "embed"),
    (r"block\.0\..*relative_attention_bias", "table"),
    (r"(^encoder.*layer\.1|^decoder.*layer\.2)\.", r"\1.output."),
    (r"layer\.0\.", "own."),
    (r"layer\.\d\.|DenseReluDense\.|^encoder\.", ""),
    (r"block", "layers"),
    (r"(final_)?layer_norm\.weight", "norm.scale"),
    ("SelfAttention", "att"),
    ("EncDecAttention", "cross"),
    *((rf"\.{name[0]}\.", f".{name}.") for name in ("query", "key", "value", "output")),
    (r"\.wi\.", ".up."),
    (r"\.wo\.", ".down."),
]


def our_weights(state: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """From the `state_dict` of a `T5ForConditionalGeneration`."""
    weights = {}
    for key, tensor in state.items():
        if key.startswith("lm_head") or "embed_tokens" in key:
            continue  # they are `shared` again
        path = key
        for old, new in _RENAMES:
            path = re.sub(old, new, path)
        is_table = path.endswith(("embed.weight", "table.weight"))
        weights[path] = tensor.numpy() if is_table else tensor.numpy().T
    return weights


def load_model(state: Mapping[str, Any], target: str, **params: int) -> Any:
    module: dict[str, Any] = {"__name__": "t5"}
    exec(codegen.load(SPEC, params).render(target), module)
    model = module["Model"]()
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "t5.npz"), allow_pickle=False, **our_weights(state))
        model.load_weights(Path(folder, "t5.npz"))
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
