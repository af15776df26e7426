"""A damaged spec either renders to valid Python or raises `SpecError`."""

import random
import re
from pathlib import Path

import pytest

import codegen
from codegen.network import load_bytes
from tests.helpers.paths import GOLDEN, SPECS

ERRORS = Path(__file__).with_name("errors")
SEEDS = [
    GOLDEN / "blstm_ctc.yaml",
    *sorted(SPECS.glob("*.yaml")),
    *(ERRORS / f"{name}.yaml" for name in ("unused_layers", "weights")),
]
TOKEN = re.compile(r"[\w.]+|\s+|.")
STRANGERS = """
0 1 -1 2 0.5 1e30 inf null true [] {} [x,x] [[1]] 'a' batch time dynamic output x.y
output.0 prev:output base:x dim_of(x) size(time) time//2 time*2 -x x>0 é _ repeat shared
weights_of checkpoint_name trainable inputs subnetwork eval expr copy concat from
""".split()


def mutated(text, rng):
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        if rng.random() < 0.15:
            lines = text.splitlines(keepends=True)
            line = lines.pop(rng.randrange(len(lines)))
            lines.insert(rng.randrange(len(lines)), rng.choice([line, ""]))
            text = "".join(lines)
            continue
        tokens = TOKEN.findall(text)
        words = [place for place, token in enumerate(tokens) if token[0].isalnum()]
        # Most keys are spared: a spec with an unknown key does not get far.
        values = [p for p in words if tokens[p + 1 : p + 2] != [":"]]
        place = rng.choice(rng.choice([values] * 6 + [words, range(len(tokens))]))
        other = rng.choice([tokens[rng.choice(values)]] * 2 + [rng.choice(STRANGERS)])
        option = f"{tokens[place]}, {rng.choice(STRANGERS[-11:])}: {other}"
        tokens[place] = rng.choice([other] * 4 + [f"{tokens[place]} + {other}", option])
        text = "".join(tokens)
    return text


@pytest.mark.parametrize("count", [150, pytest.param(5000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("path", SEEDS, ids=lambda path: path.stem)
def test_the_only_failure_is_a_spec_error(path, count):
    rng, text = random.Random(count), path.read_text(encoding="utf-8")
    for _ in range(count):
        spec = mutated(text, rng)
        try:
            source = load_bytes(spec.encode(), "spec.yaml", path.parent).render()
        except codegen.SpecError as error:
            assert error.diagnostics and all(d.message for d in error.diagnostics), spec
        else:
            assert compile(source, "model.py", "exec"), spec
