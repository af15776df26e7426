"""A record of all that pass 1 took from params and dims, so that a sweep can redo only that."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class Readings:
    """Steps that read params or dims, each with its result.

    A step stores values where pass 2 finds them, and returns whatever decides nodes and
    edges. A param that is read outside any step becomes a step that returns its value,
    so code that knows nothing of this record costs a sweep time, and never its truth.

    Attributes:
        is_recording: False inside a step, after pass 1, and where no sweep asked for it.
    """

    def __init__(self, *, is_recording: bool = False) -> None:
        self.is_recording = is_recording
        self._steps: list[tuple[Callable[[], object], object]] = []

    def take(self, step: Callable[[], T]) -> T:
        if not self.is_recording:
            return step()
        self.is_recording = False
        try:
            result = step()
        finally:
            self.is_recording = True
        self._steps.append((step, result))
        return result

    def retake(self) -> bool:
        """Runs the steps again, and tells whether they ask for the same nodes and edges."""
        for step, earlier in self._steps:
            result = step()
            if result != earlier or type(result) is not type(earlier):
                return False
        return True
