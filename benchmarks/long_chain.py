"""Loads and renders chains of layers, to show that time and memory are linear."""

import tempfile
from functools import partial
from pathlib import Path

import codegen
from benchmarks.harness import compare, measure_call, print_goal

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


def render(spec: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain.yaml")  # a new name, so it is parsed anew
        path.write_text(spec, encoding="utf-8")
        return codegen.load(path).render()


def main() -> None:
    for kind, link in LINKS.items():
        long, short = (partial(render, chain(link, n)) for n in (LENGTH, LENGTH // 10))
        compile(long(), "chain.py", "exec")
        result = compare(partial(measure_call, long), partial(measure_call, short), 3)
        print(f"a chain of {LENGTH:,} {kind}: {result.subject}")
        print(f"  a tenth of it: {result.baseline}")
        print_goal("time ratio", result.ratio, at_most=11)
        memory = result.subject.peak_megabytes / result.baseline.peak_megabytes
        print_goal("memory ratio", memory, at_most=11)


if __name__ == "__main__":
    main()
