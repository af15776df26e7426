"""A generated search as RASR's three functions, by standing in for its beam.

RASR's state is all that outlives a choice: the scores, the loop's states, and what the
step has the beam follow. The hypotheses are the beam of one row.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

Named = dict[str, Tensor]
LOG_PROBS = "log_probs"
_STEP = "step"


class Steps:
    """Runs the search of a generated module, but only from one choice to the next.

    `memories` are the keys and values of each cross-attention, which the encoder makes.
    """

    def __init__(self, module: Any, model: Any, row: str | None) -> None:
        """`row` is the name of an input that only needs to have one row."""
        self._module, self._model, self._row = module, model, row
        self._attention = getattr(module, "CrossAttention", SimpleNamespace())
        self._project = getattr(self._attention, "project", None)

    def memories(self, inputs: Named) -> list[Tensor]:
        found: list[Tensor] = []

        def project(layer: Any, memory: Tensor) -> Any:
            assert self._project is not None
            pair = self._project(layer, memory)
            found.extend(pair)
            return pair

        self._run(inputs, _Search(1), project)
        return found

    def initial(self, inputs: Named, memories: list[Tensor]) -> Named:
        search = _Search(1, torch.zeros([1], dtype=torch.int32))
        self._run(inputs, search, self._giving(memories))
        return search.found

    def update(
        self, inputs: Named, memories: list[Tensor], states: Named, token: Tensor
    ) -> Named:
        search = _Search(token.shape[0], states[_STEP] + 1, states, token)
        self._run(inputs, search, self._giving(memories))
        return search.found

    def _giving(self, memories: list[Tensor]) -> Callable[..., Any]:
        waiting = iter(memories)

        def project(layer: Any, memory: Tensor) -> Any:
            assert self._project is not None
            if (keys := next(waiting, None)) is None:  # its memory is made in the step
                return self._project(layer, memory)
            return self._module.KeysAndValues(keys, next(waiting))

        return project

    def _run(self, inputs: Named, search: _Search, project: Callable[..., Any]) -> None:
        self._attention.project = project
        vars(self._module).update(
            Beam=lambda *_, **__: search,
            BeamSearch=search.start,
            check_beam_size=lambda size: size,
        )
        row = {self._row: torch.zeros([1])} if self._row else {}
        self._model.search(**inputs, **row, beam_size=search.size)


class _Search:
    """Stands for the blocks `Beam` and `BeamSearch`.

    With `given` states, it runs the step before `step` too. The choice there gives the
    token and those states, so all that the step has computed before it is dead code.
    """

    def __init__(
        self,
        size: int,
        step: Tensor | None = None,
        given: Named | None = None,
        token: Tensor | None = None,
    ) -> None:
        self.size, self._step, self._given, self._token = size, step, given, token
        self.found: Named = {}

    def start(self, first_state: Any, beam: _Search, by_row: Any = None) -> _Search:
        self._first, self._by_row = first_state, by_row or ()
        return self

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        if self._step is None:
            return
        self.found[_STEP], self._tensors = self._step, self._first.next
        # A step has one index. If hypotheses disagree, reading it fails.
        is_mixed = (self._step != self._step[0]).any().long()
        i = self._step.index_select(0, is_mixed[None] * 2**30)[0].item()
        for index in (i,) if self._given is None else (i - 1, i):
            self._followed = 0
            running = torch.ones([1, self.size], dtype=torch.bool)
            yield index, self._first.for_step(
                self._tensors, running
            ), self, *self._by_row

    def choose(self, log_probs: Tensor, state: Any) -> tuple[Tensor, Any]:
        tensors = state.previous | state.next
        tensors = {
            name: self._carried(f"state.{name}", x) for name, x in tensors.items()
        }
        self._carried(LOG_PROBS, log_probs.float().expand(1, self.size, -1))
        labels = torch.zeros([self.size], dtype=torch.int32)
        if self._token is not None:
            labels = self._token
        return labels[None], state.for_step(tensors, state.running)

    def follow(self, x: Tensor) -> Tensor:
        self._followed += 1
        return self._carried(f"chosen.{self._followed}", x)

    def take(self, x: Tensor) -> Tensor:
        return x

    def end_rows(self, ends: Tensor) -> None:
        """When a hypothesis ends is for RASR's search to say."""

    def end_step(self, state: Any) -> None:
        self._tensors, self._given = state.previous | state.next, None

    def results(self) -> Any:
        return SimpleNamespace(steps={"labels": None}, lens=None, scores=None)

    def _carried(self, name: str, x: Tensor) -> Tensor:
        """x [1, beam, ...], which RASR has as [beam, ...], and never as bools."""
        if self._given is not None:
            return self._given[name][None].to(x.dtype)
        self.found[name] = x[0].int() if x.dtype == torch.bool else x[0]
        return x
