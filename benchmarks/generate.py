"""PyTorch: the search of imported models against `generate` of transformers.

It downloads whisper-tiny and SmolLM2-135M.
"""

import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

import codegen
from benchmarks.harness import compare, print_speed, time_call
from codegen.commands.main import main as netgen

STEPS = 32
NOISE = torch.randn([1, 80, 3000], generator=torch.Generator().manual_seed(0)) / 4
# With the beam size, and the inputs.
MODELS: dict[str, tuple[int, dict[str, Any]]] = {
    "openai/whisper-tiny": (
        5,
        {
            "input_features": NOISE,
            "decoder_input_ids": torch.tensor([[50258, 50259, 50359, 50363]]),
        },
    ),
    "HuggingFaceTB/SmolLM2-135M-Instruct": (
        1,
        {"input_ids": torch.arange(500, 516)[None]},
    ),
}


def ours(name: str) -> Callable[[], Any]:
    with tempfile.TemporaryDirectory() as folder:
        spec, weights = Path(folder, "model.yaml"), Path(folder, "model.npz")
        netgen(["import", f"hf:{name}", "-o", str(spec), "--weights", str(weights)])
        # Without an end label, both sides take all steps.
        spec.write_text(re.sub(r"end_label: .*", "end_label: []", spec.read_text()))
        module: dict[str, Any] = {"__name__": "generated"}
        exec(codegen.load(spec, {"max_new_tokens": STEPS}).render("torch"), module)
        model = module["Model"]().eval()
        model.load_weights(weights)
    beam_size, inputs = MODELS[name]
    lens = {f"{key}_lens": [x.shape[-1]] for key, x in inputs.items()}
    return lambda: model.search(**inputs, **lens, beam_size=beam_size)["decoder"][0, 0]


def theirs(name: str) -> Callable[[], Any]:
    config = transformers.AutoConfig.from_pretrained(name)
    kind = getattr(transformers, config.architectures[0])
    model = kind.from_pretrained(name, dtype=torch.float32)
    model.generation_config.eos_token_id = None
    beam_size, inputs = MODELS[name]
    # Whisper's own `generate` does more than search.
    generate: Any = transformers.GenerationMixin.generate
    settings = {"max_new_tokens": STEPS, "num_beams": beam_size, "do_sample": False}
    return lambda: generate(model, **inputs, **settings)[0, -STEPS:]


def main() -> None:
    for name in MODELS:
        sides = ours(name), theirs(name)
        if sides[0]().tolist() != sides[1]().tolist():
            raise SystemExit(f"the tokens of {name} differ")
        subject, baseline = (partial(time_call, side) for side in sides)
        print_speed(name, compare(subject, baseline, runs=3))


if __name__ == "__main__":
    main()
