"""The attributes of an instance, and names for them that equal a checkpoint's keys.

What gets no such name, as a layer that shares another's weights, gets one that is no
key at all. The generated code then finds its weights their keys when it is run.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from codegen.ir.nodes import Path, Scope
from codegen.lowering.references import Member, WeightsPath
from codegen.pycode.names import Names, normalized

Part = Member | Scope


@dataclass
class Attribute:
    """One part, or the list of a `repeat`.

    Attributes:
        path: That of its layer, as seen from the instance.
        name: With dots, if it stands in containers.
    """

    path: Path
    repeat: Scope | None
    parts: list[Part] = field(default_factory=list)
    name: str = ""

    @property
    def holders(self) -> list[str]:
        """The containers around it, the outermost first."""
        keys = self.name.split(".")
        return [".".join(keys[:count]) for count in range(1, len(keys))]


def name_by_keys(
    attributes: Mapping[Scope, list[Attribute]],
    names: Mapping[Scope, Names],
    key_of: Callable[[str], str],
) -> dict[str, str]:
    """Names those that can have their key. Gives the keys that differ from their names."""
    below: dict[Path, set[str]] = defaultdict(set)
    for path in _all_weights_paths(attributes):
        for depth in range(len(path) + 1):
            below[path[:depth]].update(path[depth : depth + 1])
    for owner, own in attributes.items():
        for name in below.get(owner.weights_path, ()):
            names[owner].claim(key_of(name))
        _name_in(owner, own, below, key_of)
    used = sorted({name for names_below in below.values() for name in names_below})
    return {name: key_of(name) for name in used if key_of(name) != name}


def _name_in(
    owner: Scope,
    attributes: list[Attribute],
    below: Mapping[Path, set[str]],
    key_of: Callable[[str], str],
) -> None:
    depth = len(owner.weights_path)
    wishes = [
        (own, path[depth:])
        for own in attributes
        if (path := _key_path(own, below)) and path[:depth] == owner.weights_path
    ]
    taken: set[Path] = set()
    holders: set[Path] = set()
    # A layer's own name comes before one that another was given.
    for own, path in sorted(wishes, key=lambda wish: wish[0].path != wish[1]):
        around = {path[:count] for count in range(1, len(path))}
        is_free = path not in holders and taken.isdisjoint({path, *around})
        if path and is_free and all(_is_attribute(key_of(name)) for name in path):
            own.name = ".".join(map(key_of, path))
            taken.add(path)
            holders |= around


def _key_path(own: Attribute, below: Mapping[Path, set[str]]) -> Path | None:
    """The path of its weights, if it has any, and if it can hold all that are there."""
    if own.repeat is None:
        path = _weights_path(own.parts[0])
        return path if path in below else None
    path = own.repeat.weights_path
    places = {
        str(i) for i, x in enumerate(own.parts) if _weights_path(x) == (*path, str(i))
    }
    return path if path in below and below[path] <= places else None


def _weights_path(part: Part) -> Path | None:
    if isinstance(part, Scope):
        return part.weights_path
    return next(_weights_paths(part), None)


def _weights_paths(member: Member) -> Iterator[Path]:
    return (r.path for r in member.value.references if isinstance(r, WeightsPath))


def _all_weights_paths(attributes: Mapping[Scope, list[Attribute]]) -> Iterator[Path]:
    for own in (own for each in attributes.values() for own in each):
        for part in own.parts:
            yield from _weights_paths(part) if isinstance(part, Member) else ()


def _is_attribute(key: str) -> bool:
    return key.isidentifier() and key[0] != "_" and normalized(key) == key
