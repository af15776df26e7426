"""Loads, renders and compiles chains of layers, to show that the time is linear."""

import tempfile
import time
from pathlib import Path

import codegen
from benchmarks.harness import print_goal

LENGTH = 10_000
HEAD = """\
dims: {time: dynamic, model: 4}
inputs: {layer0: {shape: [batch, time, model]}}
modules:
  residual:
    inputs: [x]
    network:
      hidden: {class: linear, from: x, out_dim: model}
      output: x + hidden
"""
LINKS = {
    "layers": "{class: linear, from: PREVIOUS, out_dim: model, activation: relu}",
    "module instances": "{class: residual, from: PREVIOUS}",
}


def chain(link: str, length: int) -> str:
    layers = (
        f"  layer{index + 1}: {link.replace('PREVIOUS', f'layer{index}')}\n"
        for index in range(length)
    )
    return f"{HEAD}network:\n{''.join(layers)}outputs: [layer{length}]\n"


def seconds_for(spec: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain.yaml")
        path.write_text(spec, encoding="utf-8")
        start = time.process_time()
        compile(codegen.load(path).render(), "chain.py", "exec")
        return time.process_time() - start


def main() -> None:
    seconds_for(chain(LINKS["layers"], 1))  # pays for the imports
    for kind, link in LINKS.items():
        short, long = (seconds_for(chain(link, n)) for n in (LENGTH // 10, LENGTH))
        print(f"a chain of {LENGTH:,} {kind}; a tenth of it takes {short:.2f} s")
        print_goal("CPU seconds", long, at_most=20)


if __name__ == "__main__":
    main()
