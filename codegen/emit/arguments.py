"""The values in which the instances of one class differ: its constructor's arguments."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

from codegen.emit.constructors import Definition
from codegen.emit.holes import Hole, holes_in, with_values
from codegen.ir.nodes import Scope
from codegen.pycode.build import NONE, SELF, attribute
from codegen.pycode.names import Names
from codegen.pycode.tree import Atom, Compound, Expression


class Arguments:
    """Fills the holes of a class's code. `kept` lists those that its methods read."""

    def __init__(
        self, constructors: Mapping[Scope, list[Definition]], *reserved: Container[str]
    ) -> None:
        self._places = {scope: place for place, scope in enumerate(constructors)}
        first = next(iter(constructors.values()))
        self._locals = {definition.target for definition in first}
        self._reserved = reserved
        self._names = Names({"init", "i"}, *reserved)
        self._by_values: dict[tuple[Expression, ...], Hole] = {}
        self.kept: list[str] = []
        self.constructor: list[Definition] = []
        for versions in zip(*constructors.values(), strict=True):
            target, code = versions[0]
            columns = zip(
                *(holes_in(version.code) for version in versions), strict=True
            )
            code = with_values(
                code, (self._value(column, target) for column in columns)
            )
            # A dim that is an argument needs no line of its own.
            if code != Atom(target):
                self.constructor.append(Definition(target, code))

    def in_method(self, holes: Mapping[Scope, list[Hole]]) -> list[Expression]:
        """What fills the holes of a method. An instance without it has no say."""
        first = next(iter(holes.values()))
        columns = zip(*(holes.get(scope, first) for scope in self._places), strict=True)
        return [self._value(column, None) for column in columns]

    def of(self, scope: Scope) -> list[Hole]:
        place = self._places[scope]
        own = (replace(h, value=values[place]) for values, h in self._by_values.items())
        return sorted(own, key=lambda hole: hole.hint)

    def _value(self, holes: Sequence[Hole], target: str | None) -> Expression:
        """The value if all agree, or else an argument. A method has no `target`."""
        values = tuple(hole.value for hole in holes)
        if len(set(values)) == 1:
            return values[0] if target else self._named(values[0])
        if values not in self._by_values:
            hint = holes[0].hint
            if hint in self._locals and hint != target:
                hint = f"given_{hint}"
            name = self._names.take(hint, f"{hint}_value")
            self._by_values[values] = Hole(name, _annotation(holes), NONE)
        name = self._by_values[values].hint
        if target is not None:
            return Atom(name)
        if name not in self.kept:
            self.kept.append(name)
        return attribute(SELF, name)

    def _named(self, value: Expression) -> Expression:
        """A size that the constructor has a name for goes by that in a method too."""
        for place, (name, code) in enumerate(self.constructor):
            if isinstance(code, Compound) and code == value and self._is_free(name):
                kept = Definition(f"self.{name}", Atom(name))
                if kept not in self.constructor:
                    self.constructor.insert(place + 1, kept)
                return attribute(SELF, name)
        return value

    def _is_free(self, name: str) -> bool:
        return name.isidentifier() and not any(
            name in names for names in self._reserved
        )


def _annotation(holes: Sequence[Hole]) -> str:
    kinds = {kind for hole in holes for kind in hole.annotation.split(" | ")}
    kinds -= {"int"} if "float" in kinds else set()
    return " | ".join(sorted(kinds, key=lambda kind: (kind == "None", kind)))
