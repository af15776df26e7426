"""Gives equal numbers to the statements of different methods that compute the same."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable

from codegen.dims import Dim
from codegen.emit.grouping import Invoke
from codegen.lowering.references import Setting, Variable
from codegen.lowering.statements import Comment, Function, Loop, Statement
from codegen.pycode.build import tree
from codegen.pycode.tree import Expression, Reference


def is_prologue(statement: Statement) -> bool:
    """Whether it prepares a method's inputs, and belongs to no layer."""
    return not statement.origin.path and bool(statement.targets)


class Numbering:
    """`of` has the number of each statement and variable at the top level of a method."""

    def __init__(self) -> None:
        self.of: dict[Statement | Variable, int] = {}
        self._numbers: dict[Hashable, int] = {}
        self._stacked: dict[Hashable, list[frozenset[str]]] = defaultdict(list)

    def add(self, method: Function) -> None:
        """A loop equals an earlier one that stacks all that it does, and maybe more."""
        # A state is filled in place, so it equals another only if all its uses do.
        self._number(method, {})
        uses: dict[Statement, list[int]] = defaultdict(list)
        makers = {target: s for s in method.statements for target in s.targets}
        for statement in method.statements:
            for variable in statement.uses:
                if variable.state_of and variable in makers:
                    uses[makers[variable]].append(self.of[statement])
        if uses:
            self._number(method, {maker: tuple(found) for maker, found in uses.items()})

    def _number(self, method: Function, traits: dict[Statement, Hashable]) -> None:
        prologue = list(filter(is_prologue, method.statements))
        # An input is the same value, whichever others it was checked with.
        versions: Counter[Hashable] = Counter()
        inputs = (*method.parameters, *(t for s in prologue for t in s.targets))
        for variable in dict.fromkeys(inputs):
            role = variable.fixed or variable.paths[0]
            self.of[variable] = self._intern((role, versions[role]))
            versions[role] += 1
        checks = tuple(self._form(s, {}) for s in prologue if s.is_effect)
        for statement in method.statements:
            earlier = tuple(self.of.get(other) for other in statement.after)
            trait = checks if is_prologue(statement) else traits.get(statement)
            number = self._intern((self._form(statement, {}), earlier, trait))
            self.of[statement] = number
            for place, target in enumerate(statement.targets):
                if not is_prologue(statement):
                    self.of[target] = self._intern((number, place))
        following = None
        for statement in reversed(method.statements):
            if isinstance(statement, Comment):  # it goes with what it is about
                self.of[statement] = self._intern((self.of[statement], following))
            following = self.of[statement]

    def _form(self, statement: Statement, local: dict[Variable, int]) -> int:
        """`local` numbers the variables inside bodies, in the order of their birth."""
        for variable in statement.binds:
            local[variable] = len(local)
        bodies = statement.bodies
        if isinstance(statement, Invoke):
            bodies = [statement.callee.statements]
        is_stacking = isinstance(statement, Loop) and statement.stacked is not None
        if is_stacking:
            bodies = [bodies[0][:-1]]
        forms = []
        for inner in (inner for body in bodies for inner in body):
            forms.append(self._form(inner, local))
            local.update({t: len(local) + i for i, t in enumerate(inner.targets)})
        results = [local.get(target) for target in statement.targets]
        text = self._text(statement.value, local)
        inside = (tuple(map(len, bodies)), *forms, *results)
        form = self._intern((type(statement).__name__, statement.origin, text, inside))
        if isinstance(statement, Loop) and is_stacking:
            return self._intern((form, self._widest(form, statement, local)))
        return form

    def _widest(
        self, form: Hashable, loop: Loop, local: dict[Variable, int]
    ) -> Hashable:
        assert loop.stacked is not None
        entries = frozenset(
            self._text(tree([name, value]), local)
            for name, value in loop.stacked.items()
        )
        known = self._stacked[form]
        known.append(entries)
        ends = self._text(tree(loop.ends), local)
        return ends, next(others for others in known if others >= entries)

    def _text(self, code: Expression, local: dict[Variable, int]) -> str:
        def name(reference: Reference) -> str:
            if isinstance(reference, Variable):
                if reference in local:
                    return f"local {local[reference]}"
                return f"value {self.of[reference]}"
            return f"other {self._intern(_identity(reference))}"

        return code.text(name)

    def _intern(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))


def _identity(reference: Reference) -> Hashable:
    if not isinstance(reference, Setting):
        return reference
    value = reference.value
    return (value, value.path) if isinstance(value, Dim) else repr(value)
