"""The named tensors that a loop carries from step to step."""

from __future__ import annotations

import copy

import tensorflow as tf


class State:
    """A step reads `state.prev("h")` and writes `state["h"]`.

    `state / "name"` is the part of one layer. Each tensor starts with the batch axis.
    """

    def __init__(
        self,
        previous: dict[str, tf.Tensor] | None = None,
        running: tf.Tensor | None = None,
    ) -> None:
        self.previous = previous or {}
        self.next: dict[str, tf.Tensor] = {}
        self.histories: set[str] = set()
        self.prefix = ""
        self.running = running  # true for the rows that have not ended

    def __truediv__(self, name: str | int) -> State:
        part = copy.copy(self)
        part.prefix += f"{name}."
        return part

    def prev(self, name: str) -> tf.Tensor:
        return self.previous[self.prefix + name]

    def __setitem__(self, name: str, value: tf.Tensor) -> None:
        self.next[self.prefix + name] = value

    def grow(
        self, name: str, history: tf.Tensor, position: tf.Tensor | None = None
    ) -> None:
        """For a history on its last axis but one, whose newest frame is at `position`."""
        self[name] = history
        self.histories.add(self.prefix + name)

    def for_step(self, previous: dict[str, tf.Tensor], running: tf.Tensor) -> State:
        state = State(previous, running)
        state.prefix = self.prefix
        return state
