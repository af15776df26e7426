"""Collects the mistakes of one spec, so that a run reports all of them."""

from __future__ import annotations

from collections.abc import Iterable

from codegen.diagnostics import Diagnostic, Mistake, Position, SpecError
from codegen.graph.nodes import Scope


class Consequence(Mistake):
    """Follows from a mistake that has been reported, so it is not reported itself."""

    def __init__(self) -> None:
        super().__init__("")


class Report:
    def __init__(self, known: Iterable[Diagnostic] = ()) -> None:
        self._known = list(known)
        self._by_place: dict[Position, Diagnostic] = {}

    def add(
        self, mistake: Mistake, position: Position, scope: Scope | None = None
    ) -> None:
        """Records a mistake once, however many instances of a module have it."""
        if isinstance(mistake, Consequence):
            return
        position = mistake.position or position
        instances = (s for s in scope.outwards() if s.module) if scope else ()
        notes = tuple(
            f"in `{s.name}`, an instance of `{s.spec.class_name}` ({s.spec.position})"
            for s in instances
            if s.spec
        )
        diagnostic = Diagnostic(
            position, mistake.message, mistake.hint, mistake.notes + notes
        )
        self._by_place.setdefault(position, diagnostic)

    def raise_if_any(self) -> None:
        if self._known or self._by_place:
            raise SpecError([*self._known, *self._by_place.values()])
