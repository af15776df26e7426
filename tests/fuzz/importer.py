"""Fuzzes `netgen import`, which may fail only with a `SpecError`.

    pip install atheris
    python -m tests.fuzz.importer -max_total_time=600 -timeout=20

Random bytes would seldom pass the JSON parser. So they choose one of the importer's
test cases, and edits to it. No source is ever executed. Unlike in `harness.py`, only
the importer is instrumented, since the other fuzzers cover the compiler.
"""

import json
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["codegen.returnn.importer"]):
    from codegen import SpecError
    from codegen.returnn.importer.reading.option_forms import _FORMS
    from codegen.returnn.importer.translating.layer import TRANSLATORS
    from codegen.returnn.importer.translation import import_network

from tests.returnn.importer.cases import CASES

SEEDS = [json.dumps(case.document) for case in CASES.values()]
ODD = [None, True, False, 0, 1, -1, 2, 7, 10**30, 0.5, -0.5, 1e400, float("nan")]
ODD += [
    "",
    "x",
    "é«a»",
    "\ud800",
    "a/b",
    "dim:",
    "static:x",
    "prev:output",
    "base:data",
]
ODD += [[], [[]], [0], [None], [-1, -1], [1, 2, 3], {}, {"a": 1}, {"$python": "f"}]


def entries(data):
    """Each mapping or list inside `data`, with each of its keys."""
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield data, key
            yield from entries(data[key])


def vocabulary():
    """The values that the seeds have for each key, and their options for each class."""
    values, options = defaultdict(set), defaultdict(set)
    for owner, key in entries([json.loads(seed) for seed in SEEDS]):
        if isinstance(owner, dict) and key not in ("network", "extern_data"):
            values[key].add(json.dumps(owner[key]))
            options[str(owner.get("class"))].add(key)
    values["class"] |= set(map(json.dumps, TRANSLATORS))
    return ({key: sorted(x) for key, x in sets.items()} for sets in (values, options))


VALUES, OPTIONS = vocabulary()
OPTION_NAMES = {key.rpartition(".")[2] for key in _FORMS}
KEYS = sorted(OPTION_NAMES.union(*(OPTIONS.get(name, ()) for name in TRANSLATORS)))


def edit(part, names, draw):
    pick = draw.PickValueInList
    owner, key = pick(list(entries(part)) or [([None], 0)])
    if isinstance(owner, dict):
        related = OPTIONS.get(str(owner.get("class")), KEYS)
        key = pick(pick([[key], [key], related, KEYS]))
    old = owner.get(key) if isinstance(owner, dict) else owner[key]
    match draw.ConsumeIntInRange(0, 7):
        case 0 if old is not None:
            del owner[key]
        case 1:
            owner[key] = pick(["", "", "prev:", "base:", "data:"]) + pick(names)
        case 2 if isinstance(old, str):
            cut = draw.ConsumeIntInRange(0, len(old))
            new = pick(["", draw.ConsumeUnicode(2), *map(repr, ODD)])
            owner[key] = old[:cut] + new + old[cut + draw.ConsumeIntInRange(0, 9) :]
        case 3 | 4 | 5 if key in VALUES:
            owner[key] = json.loads(pick(VALUES[key]))
        case 6:
            owner[key] = json.loads(pick(VALUES[pick(list(VALUES))]))
        case _:
            owner[key] = json.loads(json.dumps(pick(ODD)))


def source_from(data):
    """The name of a file, its content, and the outputs to ask for."""
    draw = atheris.FuzzedDataProvider(data)
    pick = draw.PickValueInList
    document = json.loads(pick(SEEDS))
    names = [
        key for _, key in entries(document) if type(key) is str and key not in KEYS
    ]
    # One layer at a time is quick, and keeps the edits where they are read.
    output = pick(list(document["network"]))
    layer, inputs = document["network"][output], document["extern_data"]
    for _ in range(draw.ConsumeIntInRange(1, 3)):
        edit(pick([layer] * 6 + [inputs, document]), names, draw)
    text = json.dumps(document).encode()
    if draw.ConsumeIntInRange(0, 31) == 31:
        cut = draw.ConsumeIntInRange(0, len(text))
        text = text[:cut] + draw.ConsumeBytes(8) + text[cut + 4 :]
    return pick(["net.json"] * 7 + ["net.config"]), text, pick([[output]] * 7 + [[]])


def run(folder, data):
    name, text, outputs = source_from(data)
    (folder / name).write_bytes(text)
    with suppress(SpecError):
        import_network(folder / name, outputs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        atheris.Setup(
            [*sys.argv, "-len_control=0", "-max_len=64"],
            lambda x: run(Path(scratch), x),
        )
        atheris.Fuzz()
