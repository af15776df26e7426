"""Collects the mistakes of one spec, so that a run reports all of them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NoReturn

from codegen.diagnostics import Diagnostic, Mistake, Position, SpecError
from codegen.ir.library_errors import as_the_users, word_at
from codegen.ir.nodes import Scope
from codegen.spec import limits
from codegen.spec.overrides import origin_of
from codegen.spec.report import stop_at_too_many


class Consequence(Mistake):
    """Follows from a mistake that has been reported, so it is not reported itself."""

    def __init__(self) -> None:
        super().__init__("")


class Report:
    def __init__(self, known: Iterable[Diagnostic] = ()) -> None:
        self._known = list(known)
        self._by_place: dict[Position, Diagnostic] = {}
        self._repeats = 0

    def add(
        self, mistake: Mistake, position: Position, scope: Scope | None = None
    ) -> None:
        """Records a mistake once, however many instances of a module have it."""
        if isinstance(mistake, Consequence):
            return
        position = mistake.position or position
        mistake, position, scope = as_the_users(mistake, position, scope)
        if position in self._by_place:
            self._count_repeat(position)
            return
        instances = scope.outwards() if scope else ()
        notes = tuple(
            f"in `{s.name}`, an instance of `{s.module.name}` ({s.spec.position})"
            for s in instances
            if s.spec and s.module
        )
        notes = (*mistake.notes, *_override_note(position, scope), *notes)
        diagnostic = Diagnostic(position, mistake.message, mistake.hint, notes)
        self._by_place[position] = diagnostic
        stop_at_too_many(self._diagnostics())

    def _diagnostics(self) -> list[Diagnostic]:
        return [*self._known, *self._by_place.values()]

    def _count_repeat(self, position: Position) -> None:
        self._repeats += 1
        if self._repeats > limits.MAX_REPEATED_ERRORS:
            message = (
                "instances repeat their errors past the limit of "
                f"{limits.MAX_REPEATED_ERRORS:,} times, so the rest is not checked"
            )
            self._known.append(Diagnostic(position, message))
            self.raise_if_any()

    @property
    def count(self) -> int:
        return len(self._known) + len(self._by_place)

    def stop(
        self, mistake: Mistake, position: Position, scope: Scope | None = None
    ) -> NoReturn:
        """Gives up at a limit on size, past which going on could take for ever."""
        self._by_place.pop(mistake.position or position, None)
        self.add(mistake, position, scope)
        raise SpecError(self._diagnostics())

    def raise_if_any(self) -> None:
        if self._known or self._by_place:
            raise SpecError(self._diagnostics())


def _override_note(position: Position, scope: Scope | None) -> list[str]:
    """For a mistake at a param whose value in the file is not the one that was used."""
    entry = scope.environment.entry_of_param(word_at(position)) if scope else None
    if entry is None or entry.position.source.name != origin_of(entry.name):
        return []
    return [f"the value is from `{origin_of(entry.name)}`"]
