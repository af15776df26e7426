"""Folds the instances of a `repeat` into one `for`, so that depth is one number."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace

from codegen.graph.nodes import Path, Scope
from codegen.targets.python.code import MARK, Code, Statement, Variable

# An instance's number, after the depth of its `repeat`.
INDEX = re.compile("\x0e([0-9]+):([0-9]+)\x0f")


def index_mark(repeat: Scope, index: str) -> str:
    return f"\x0e{len(repeat.path)}:{index}\x0f"


def plain_indices(text: str) -> str:
    return INDEX.sub(r"\2", text) if "\x0e" in text else text


class Folder:
    """Folds the repeats of one function.

    A value that differs between instances and is read later goes into a list.
    """

    def __init__(self, code: Code) -> None:
        self.code = code
        self._elements: dict[Variable, tuple[Variable, int]] = {}

    def fold(
        self, group: Statement, attribute: str | None, item: str
    ) -> list[Statement]:
        """A `for` over the instances, or their statements as they are if they differ."""
        repeat, statements = group.repeat, group.body
        assert repeat is not None and statements is not None
        by_index: dict[str, list[Statement]] = defaultdict(list)
        for statement in statements:
            by_index[statement.path[len(repeat.path)]].append(statement)
        instances = [by_index[name] for name in repeat.members]
        if len(instances) < 2 or any(s.body is not None for s in statements):
            return statements
        in_turn = [s for instance in instances for s in instance if s.changes]
        if in_turn != [s for s in statements if s.changes]:
            return statements
        shapes = [
            self._shape(instance, repeat, i) for i, instance in enumerate(instances)
        ]
        if not all(instances) or any(shape[0] != shapes[0][0] for shape in shapes):
            return statements
        own = [
            [t for statement in instance for t in statement.targets]
            for instance in instances
        ]
        counter = self.code.variable(("i",), ("index",))
        readings = self._readings(
            [shape[1] for shape in shapes], own, instances[-1], counter
        )
        if readings is None:
            return statements
        replacements, before = readings
        body = [
            replace(s, text=self._rewrite(s.text, own[-1], replacements))
            for s in instances[-1]
        ]
        after = self._collect(group, own, before, body)
        head = self._head(repeat, attribute, item, counter, body)
        depth = len(repeat.path)
        for variable in own[-1]:
            variable.paths = [
                _without_index(path, repeat.path) for path in variable.paths
            ]
        lists = [
            t
            for statement in before
            if statement.text == "[]"
            for t in statement.targets
        ]
        for statement in before:
            statement.is_effect = True
        loop = replace(
            group, targets=[*own[-1], *lists], body=body, repeat=None, is_effect=True
        )
        loop.text, loop.binds, loop.path = (
            head,
            self.code.variables_in(head),
            group.path[:depth],
        )
        return [*before, loop, *after]

    def _shape(
        self, instance: list[Statement], repeat: Scope, index: int
    ) -> tuple[list[object], list[tuple[int, Variable]]]:
        """An instance's text without its names, and what each statement reads."""
        own = {t: n for n, t in enumerate(t for s in instance for t in s.targets)}
        texts: list[object] = []
        reads: list[tuple[int, Variable]] = []
        for place, statement in enumerate(instance):
            variables = self.code.variables_in(statement.text)
            reads += [(place, v) for v in variables if v not in own]
            text = MARK.sub("\x01", statement.text).replace(
                index_mark(repeat, str(index)), "\x0e"
            )
            texts.append(
                (text, len(statement.targets), [own.get(v) for v in variables])
            )
        return texts, reads

    def _readings(
        self,
        reads: list[list[tuple[int, Variable]]],
        own: list[list[Variable]],
        last: list[Statement],
        counter: Variable,
    ) -> tuple[list[str], list[Statement]] | None:
        """What the body reads in place of each outer variable, and what comes first."""
        replacements = []
        starts: dict[Variable, Variable] = {}
        for column in zip(*reads, strict=True):
            place, variables = column[0][0], [variable for _, variable in column]
            elements = [self._elements.get(variable) for variable in variables]
            if len(set(variables)) == 1:
                replacements.append(str(variables[0]))
            elif elements[0] and elements == [
                (elements[0][0], i) for i in range(len(own))
            ]:
                replacements.append(f"{elements[0][0]}[{counter}]")
            elif variables[1] in own[0]:
                slot = own[0].index(variables[1])
                carried = own[-1][slot]
                is_chain = variables[1:] == [earlier[slot] for earlier in own[:-1]]
                is_overwritten = any(carried in s.targets for s in last[:place])
                start = starts.setdefault(carried, variables[0])
                if not is_chain or is_overwritten or start is not variables[0]:
                    return None
                replacements.append(str(carried))
            else:
                return None
        scope, path = last[0].scope, last[0].path
        return replacements, [
            Statement(scope, path, [carried], str(start), comment="-")
            for carried, start in starts.items()
        ]

    def _rewrite(self, text: str, own: list[Variable], replacements: list[str]) -> str:
        def swap(match: re.Match[str]) -> str:
            (variable,) = self.code.variables_in(match[0]) or (None,)
            return (
                match[0] if variable is None or variable in own else replacements.pop(0)
            )

        return MARK.sub(swap, text)

    def _collect(
        self,
        group: Statement,
        own: list[list[Variable]],
        before: list[Statement],
        body: list[Statement],
    ) -> list[Statement]:
        """Adds the lists, and gives the statements that take values out of them."""
        assert group.repeat is not None
        after, read_later = [], set(group.targets)
        for column in zip(*own, strict=True):
            if read_later.isdisjoint(column[:-1]):
                continue
            path = _without_index(column[-1].paths[0], group.repeat.path)
            path = path[:-1] if path[-1] == "output" else path
            collected = self.code.variable((*path, "list"), annotation="list")
            collected.is_passed = any(variable.is_passed for variable in column)
            before.append(Statement(group.scope, group.path, [collected], "[]"))
            body.append(
                Statement(
                    group.scope, group.path, [], f"{collected}.append({column[-1]})"
                )
            )
            for index, variable in enumerate(column):
                self._elements[variable] = (collected, index)
                if variable is not column[-1]:
                    text = f"{collected}[{index}]"
                    after.append(
                        Statement(
                            group.scope, group.path, [variable], text, is_part=True
                        )
                    )
        return after

    def _head(
        self,
        repeat: Scope,
        attribute: str | None,
        item: str,
        counter: Variable,
        body: list[Statement],
    ) -> str:
        last = index_mark(repeat, str(len(repeat.members) - 1))
        instance = self.code.variable((item,), (*repeat.path, "instance"))
        for statement in body:
            text = statement.text.replace(f"{attribute}[{last}]", str(instance))
            statement.text = text.replace(last, str(counter))
        used = {v for statement in body for v in self.code.variables_in(statement.text)}
        if instance not in used:
            return f"for {counter if counter in used else '_'} in range({len(repeat.members)}):"
        if counter in used:
            return f"for {counter}, {instance} in enumerate({attribute}):"
        return f"for {instance} in {attribute}:"


def _without_index(path: Path, repeat: Path) -> Path:
    return repeat + path[len(repeat) + 1 :] if path[: len(repeat)] == repeat else path
