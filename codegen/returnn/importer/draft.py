"""The layers of the spec while it is made, and their way to plain data.

A draft refers to a layer by its full path, as `«decoder.h»`, so an expression means the
same wherever it stands. Only at the end does that become `h`, `decoder.h` or `base:h`.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from codegen.returnn.importer.variables import Conversion

# `check|then.x` is in a branch of the `cond` called `check`, which is one level of names.
SIDE = "|"
_REFERENCE = re.compile("«([^»]*)»")
_PLAIN_CONCAT = re.compile(r"concat\(((?:(?:prev:)?«[^»]*»(?:, )?)+)\)")


@dataclass
class Entry:
    """One layer: an expression, or a mapping without any `network`.

    Attributes:
        is_shared_part: Whether it gets a name only if several layers read it.
        decays: The factors on the squares of its weights in the loss, by what their
            paths begin with after the layer's.
    """

    body: str | dict[str, Any]
    is_shared_part: bool = False
    conversion: Conversion | None = None
    decays: dict[str, float] = field(default_factory=dict)

    @property
    def class_name(self) -> str | None:
        return self.body["class"] if isinstance(self.body, dict) else None


def reference(path: str) -> str:
    return f"«{path}»"


def path_in(text: str) -> str | None:
    """The path, if the text is one reference and nothing else."""
    match = _REFERENCE.fullmatch(text)
    return match[1] if match else None


def needed_by_call(entries: Mapping[str, Entry], roots: Any) -> set[str]:
    """The paths that the texts in `roots` need outside search."""
    pending, seen = list(_references(roots)), set()
    while pending:
        path = pending.pop()
        if path not in seen and path in entries:
            seen.add(path)
            if entries[path].class_name != "choice":
                pending += _references(entries[path].body)
    return seen


def words_in(data: Any) -> set[str]:
    """The words of the texts in `data`, without references."""
    found: set[str] = set()

    def note(text: str) -> str:
        found.update(re.findall(r"\w+", _REFERENCE.sub(" ", text)))
        return text

    _mapped(data, note)
    return found


def used_entries(entries: Mapping[str, Entry], roots: Any) -> dict[str, Entry]:
    """The entries that the texts in `roots` need, with parts used once written out."""
    uses = Counter(_references(roots))
    pending, seen = list(uses), set()
    while pending:
        path = pending.pop()
        if path in seen or path not in entries:
            continue
        seen.add(path)
        found = list(_references(entries[path].body))
        uses.update(found)
        pending += [*found, path.rpartition(".")[0]]
        if entries[path].class_name == "rec":  # a search needs no output to exist
            pending += _choices(entries, path)
    once = {p for p in seen if entries[p].is_shared_part and uses[p] == 1}

    def written_out(match: re.Match[str]) -> str:
        if match[1] not in once:
            return match[0]
        return _REFERENCE.sub(written_out, str(entries[match[1]].body))

    kept = {p: entry for p, entry in entries.items() if p in seen and p not in once}
    for entry in kept.values():
        entry.body = _mapped(entry.body, lambda text: _REFERENCE.sub(written_out, text))
    return kept


def nested_network(entries: Mapping[str, Entry], inputs: Iterable[str]) -> Any:
    """The `network` of the spec."""
    names = {*entries, *inputs}
    networks: dict[str, dict[str, Any]] = {"": {}}
    # A loop comes after all that its layers read.
    places = {}
    for place, path in enumerate(entries):
        while path:
            places[path], path = place, path.rpartition(".")[0]
    for path, entry in sorted(entries.items(), key=lambda item: places[item[0]]):
        scope, _, name = path.rpartition(".")
        body = seen_from(scope, _with_from_list(entry.body), names)
        if isinstance(entry.body, dict) and "end" in entry.body:
            body["end"] = seen_from(path, entry.body["end"], names)
        if entry.class_name in ("rec", "subnetwork"):
            body["network"] = networks.setdefault(path, {})
        if entry.class_name == "if":
            body["then"] = networks.setdefault(path, {})
        if entry.class_name == "cond":
            for side in ("then", "else"):
                body[side] = networks.setdefault(f"{path}{SIDE}{side}", {})
        networks.setdefault(scope, {})[name] = body
    return networks[""]


def full_path(entries: Mapping[str, Entry], path: str) -> str:
    """The path with the `then` of each branch, as that of a weight has it."""
    scope, _, name = path.rpartition(".")
    if not scope:
        return name.replace(SIDE, ".")
    is_masked = scope in entries and entries[scope].class_name == "if"
    return f"{full_path(entries, scope)}{'.then' * is_masked}.{name.replace(SIDE, '.')}"


def seen_from(scope: str, data: Any, names: set[str]) -> Any:
    """`data` with each reference as a layer of `scope` writes it."""
    around = scope.split(".") if scope else []

    def name(match: re.Match[str], is_value: bool = True) -> str:
        parts, depth = match[1].split("."), 0
        while (
            depth < min(len(around), len(parts) - 1) and parts[depth] == around[depth]
        ):
            depth += 1
        inner = range(depth + 1, len(around) + 1)
        is_hidden = any(".".join([*around[:n], parts[depth]]) in names for n in inner)
        while is_value and parts[depth + 1 :][-1:] == ["output"]:
            parts.pop()
        return "base:" * len(inner) * is_hidden + ".".join(parts[depth:]).replace(
            SIDE, "."
        )

    seen = _mapped(data, lambda text: _REFERENCE.sub(name, text))
    if isinstance(data, dict) and data.get("weights_of"):
        # A network's name stands for the value of its `output`, but not for its weights.
        owner = _REFERENCE.sub(lambda found: name(found, False), data["weights_of"])
        seen["weights_of"] = owner
    return seen


def _choices(entries: Mapping[str, Entry], loop: str) -> list[str]:
    inside = (path for path in entries if path.startswith(f"{loop}."))
    return [path for path in inside if entries[path].class_name == "choice"]


def _with_from_list(body: Any) -> Any:
    source = body.get("from") if isinstance(body, dict) else None
    match = _PLAIN_CONCAT.fullmatch(source) if isinstance(source, str) else None
    return {**body, "from": match[1].split(", ")} if match else body


def _references(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield from _REFERENCE.findall(data)
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _references(item)


def _mapped(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {key: _mapped(item, change) for key, item in data.items()}
    if isinstance(data, list):
        return [_mapped(item, change) for item in data]
    return change(data) if isinstance(data, str) else data
