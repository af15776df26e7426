"""Fuzzes whole specs, from their bytes to both targets. See `harness.py`."""

import random
import re

import atheris

from tests.fuzz.harness import ROOT, compile_spec, fuzz, words

PATTERNS = ("golden/*.yaml", "tests/specs/*.yaml", "tests/checks/errors/*.yaml")
SEEDS = [path.read_bytes() for p in PATTERNS for path in sorted(ROOT.glob(p))]
WORDS = [word.encode() for word in words()]
TOKEN = re.compile(rb"[\w.]+")
OPTIONS = sorted({o for s in SEEDS for o in re.findall(rb", \w+: [\w.-]+(?=[,}])", s)})


def mutate(data, max_size, seed):
    """Changed bytes seldom leave valid YAML, so most changes are to words and lines."""
    rng = random.Random(seed)
    tokens, lines = list(TOKEN.finditer(data)), data.splitlines(keepends=True)
    choice = rng.random()
    if choice < 0.3 or not tokens:
        return atheris.Mutate(data, max_size)
    line = rng.randrange(len(lines))
    if choice < 0.7:
        old = rng.choice(tokens)
        new = rng.choice([rng.choice(WORDS), rng.choice(tokens)[0]])
        return (data[: old.start()] + new + data[old.end() :])[:max_size]
    if choice < 0.85:
        lines[line] = lines[line].replace(b"}", rng.choice(OPTIONS) + b"}", 1)
    else:
        lines[line] = rng.choice([b"", rng.choice(rng.choice(SEEDS).splitlines(True))])
    return b"".join(lines)[:max_size]


if __name__ == "__main__":
    fuzz(compile_spec, SEEDS, mutate)
