"""Renders tagger.yaml, runs the model on a padded batch, and prints the result."""

import runpy
from pathlib import Path

import numpy as np

import codegen

SPEC = Path(__file__).with_name("tagger.yaml")
GENERATED = Path("build", "tagger.py")


def main() -> None:
    network = codegen.load(SPEC)
    GENERATED.parent.mkdir(exist_ok=True)
    GENERATED.write_text(network.render(), encoding="utf-8")
    print(f"Rendered {SPEC.name} to {GENERATED}, with the model hash {network.hash}")

    model = runpy.run_path(str(GENERATED))["Model"](seed=0)
    data = np.random.default_rng(0).standard_normal((2, 6, 8), dtype=np.float32)
    data_lens = np.array([6, 3], dtype=np.int32)
    outputs = model(data=data, data_lens=data_lens)

    print(f"\ndata: shape {data.shape}, lengths {data_lens}")
    probs, probs_lens = outputs["probs"].numpy(), outputs["probs_lens"].numpy()
    print(f"probs: shape {probs.shape}, lengths {probs_lens}; the padding is zero")
    print(np.array2string(probs, precision=3, suppress_small=True))


if __name__ == "__main__":
    main()
