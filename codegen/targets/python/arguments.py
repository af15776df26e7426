"""The values in which the instances of one class differ: its constructor's arguments."""

from __future__ import annotations

from collections.abc import Container, Sequence

from codegen.graph.nodes import Scope
from codegen.targets.python.names import Names
from codegen.targets.python.settings import HOLE, Hole, holes_in

Texts = list[tuple[Scope, list[str]]]


class Arguments:
    """Fills the holes of a class's text. `kept` lists those that its methods read."""

    def __init__(self, constructors: Texts, *reserved: Container[str]) -> None:
        self._places = {scope: place for place, (scope, _) in enumerate(constructors)}
        self._locals = {line.partition(" = ")[0] for line in constructors[0][1]}
        self._names = Names({"init", "i"}, *reserved)
        self._by_values: dict[tuple[str, ...], Hole] = {}
        self.kept: list[str] = []
        lines = self._fill(constructors, "")
        # A dim that is an argument needs no line of its own.
        self.constructor = [
            line for line in lines if line != "{0} = {0}".format(line.split()[0])
        ]

    def method(self, texts: Texts) -> list[str]:
        return self._fill(texts, "self.")

    def of(self, scope: Scope) -> list[Hole]:
        place = self._places[scope]
        return sorted(
            hole._replace(text=values[place])
            for values, hole in self._by_values.items()
        )

    def _fill(self, texts: Texts, prefix: str) -> list[str]:
        """The first instance's lines, with each hole as a value or an argument."""
        lines = []
        for place, line in enumerate(texts[0][1]):
            if first := holes_in(line):
                holes = {scope: holes_in(own[place]) for scope, own in texts}
                columns = zip(*(holes.get(s, first) for s in self._places), strict=True)
                target = line.partition(" = ")[0]
                between = HOLE.split(line)[:: HOLE.groups + 1]
                line = between[0] + "".join(
                    self._value(column, prefix, target) + text
                    for column, text in zip(columns, between[1:], strict=True)
                )
            lines.append(line)
        return lines

    def _value(self, holes: Sequence[Hole], prefix: str, target: str) -> str:
        values = tuple(hole.text for hole in holes)
        if len(set(values)) == 1:
            return values[0]
        if values not in self._by_values:
            hint = holes[0].hint
            if hint in self._locals and (prefix or hint != target):
                hint = f"given_{hint}"
            name = self._names.take(hint, f"{hint}_value")
            self._by_values[values] = Hole(name, _annotation(holes), "")
        name = self._by_values[values].hint
        if prefix and name not in self.kept:
            self.kept.append(name)
        return prefix + name


def _annotation(holes: Sequence[Hole]) -> str:
    kinds = {kind for hole in holes for kind in hole.annotation.split(" | ")}
    kinds -= {"int"} if "float" in kinds else set()
    return " | ".join(sorted(kinds, key=lambda kind: (kind == "None", kind)))
