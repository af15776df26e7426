"""The named tensors that a loop carries from step to step."""

import copy

from torch import Tensor

from codegen.templates.torch.blocks.factory import TensorFactory


class State:
    """A step reads `state.prev("h")` and writes `state["h"]`.

    `state / "name"` is the part of one layer. Each tensor starts with the batch axis.
    """

    running: Tensor  # in a step, true for the rows that have not ended

    def __init__(self, new: TensorFactory) -> None:
        self.new = new
        self.previous: dict[str, Tensor] = {}
        self.next: dict[str, Tensor] = {}
        self.constants: dict[str, Tensor] = {}
        self.histories: set[str] = set()
        self.prefix = ""

    def __truediv__(self, name: str | int) -> "State":
        part = copy.copy(self)
        part.prefix += f"{name}."
        return part

    def prev(self, name: str) -> Tensor:
        return self.previous[self.prefix + name]

    def __setitem__(self, name: str, value: Tensor) -> None:
        self.next[self.prefix + name] = value

    def grow(self, name: str, history: Tensor, position: Tensor | None = None) -> None:
        """For a history on its last axis but one, whose newest frame is at `position`."""
        self[name] = history
        self.histories.add(self.prefix + name)

    def keep(self, name: str, value: Tensor) -> None:
        """For a tensor that all rows and all steps share."""
        self.constants[self.prefix + name] = value

    def kept(self, name: str) -> Tensor:
        return self.constants[self.prefix + name]

    def for_step(self, previous: dict[str, Tensor], running: Tensor) -> "State":
        state = copy.copy(self)
        state.previous = previous
        state.next = {}
        state.running = running
        return state
