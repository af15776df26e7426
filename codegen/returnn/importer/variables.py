"""How the variables of a RETURNN layer become the weights of one of ours."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Array = Any  # NumPy is needed only to convert a checkpoint


class MissingVariable(KeyError):
    """The checkpoint lacks a variable. The argument is its full name."""


class Variables(Mapping[str, Array]):
    """The variables of a checkpoint, by their names within one layer's scope.

    A name that starts with `/` is a full one.
    """

    def __init__(
        self, scope: str, names: Collection[str], read: Callable[[str], Array]
    ) -> None:
        self._prefix, self._names, self._read = f"{scope}/", names, read

    def inside(self, scope: str) -> Variables:
        name = self._prefix + scope.strip("/")
        return Variables(name.strip("/"), self._names, self._read)

    def with_aliases(self, aliases: Mapping[str, str]) -> Variables:
        """Those of `aliases` stand for other variables. All these names are full ones."""
        missing = [name for name in aliases.values() if name not in self._names]
        if missing:
            raise MissingVariable(missing[0])
        return Variables(
            self._prefix[:-1],
            {*self._names, *aliases},
            lambda name: self._read(aliases.get(name, name)),
        )

    def _full(self, name: str) -> str:
        return name[1:] if name.startswith("/") else (self._prefix + name).lstrip("/")

    def __contains__(self, name: object) -> bool:
        return self._full(str(name)) in self._names

    def __getitem__(self, name: str) -> Array:
        full = self._full(name)
        if full not in self._names:
            raise MissingVariable(full)
        return self._read(full)

    def __iter__(self) -> Iterator[str]:
        inside = (name for name in self._names if name.startswith(self._prefix))
        return (name.removeprefix(self._prefix) for name in inside)

    def __len__(self) -> int:
        return sum(1 for _ in self)


Convert = Callable[[Variables], dict[str, Array]]


@dataclass(frozen=True)
class Conversion:
    scope: str
    convert: Convert


def renamed(**theirs: str | None) -> Convert:
    """For weights that differ only in name. One that is None does not exist."""
    return lambda found: {ours: found[name] for ours, name in theirs.items() if name}
