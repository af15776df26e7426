"""The lines of the model's constructor that say which weights are changed, and how."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from codegen.layers.facts import WeightChange
from codegen.pycode.build import SELF, attribute, method

_CHANGES = attribute(SELF, "_changes")
# A method of the block `WeightChanges`, with its keywords.
_Call = tuple[str, tuple[tuple[str, object], ...]]


def change_lines(changes: Mapping[str, WeightChange]) -> list[str]:
    """Each weight gets its adapter first, then noise, then dropout."""
    paths: dict[_Call, list[str]] = defaultdict(list)
    for field in WeightChange._fields:
        for path, change in sorted(changes.items()):
            if getattr(change, field):
                paths[_call(field, change)].append(path)
    return [
        method(_CHANGES, name, list(_with_ranges(own)), **dict(keywords)).text()
        for (name, keywords), own in paths.items()
    ]


def _call(field: str, change: WeightChange) -> _Call:
    if field == "noise":
        return "add_noise", (("stddev", change.noise),)
    if field == "dropout":
        return "add_dropout", (("rate", change.dropout),)
    assert change.adapter is not None
    rank, scale, trains = change.adapter
    frozen = None if trains else True
    return "add_adapters", (("rank", rank), ("scale", scale), ("frozen", frozen))


def _with_ranges(paths: Iterable[str]) -> Iterator[str]:
    """`blocks.0..11.weight` for the instances of a `repeat`."""
    numbers: dict[tuple[str, str], list[int]] = defaultdict(list)
    for path in paths:
        names = path.split(".")
        place = next((i for i, name in enumerate(names) if _is_index(name)), None)
        if place is None:
            yield path
            continue
        before, after = names[:place], names[place + 1 :]
        around = ".".join([*before, ""]), ".".join(["", *after])
        numbers[around].append(int(names[place]))
    for (start, end), found in numbers.items():
        for _, run in groupby(enumerate(sorted(found)), lambda x: x[1] - x[0]):
            first, *others = (number for _, number in run)
            yield start + (f"{first}..{others[-1]}" if others else str(first)) + end


def _is_index(name: str) -> bool:
    return name.isdecimal() and len(name) < 10 and str(int(name)) == name
