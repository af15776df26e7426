"""Beam search."""

import contextlib
import math
import typing

from torch import Tensor, nn

from codegen.templates.shared.blocks.beam import Beam, Hypotheses
from codegen.templates.torch.blocks.one_row import threaded_linears
from codegen.templates.torch.blocks.rows import map_tensors
from codegen.templates.torch.blocks.state import State
from codegen.templates.torch.blocks.tensors import Tensors


@contextlib.contextmanager
def evaluation_mode(model: nn.Module) -> typing.Iterator[None]:
    """As after `model.eval()`. Each module then gets its own mode back."""
    in_training = [module for module in model.modules() if module.training]
    for module in in_training:
        module.training = False
    try:
        with threaded_linears(model):
            yield
    finally:
        for module in in_training:
            module.training = True


def check_beam_size(size: int) -> int:
    """Any whole number, NumPy's too, or a tensor."""
    if not 1 <= size < 2**31 or size != int(size):
        problem = "beam_size must be at least 1, and whole, and below 2**31"
        raise ValueError(f"{problem}, not {size}")
    return int(size)


def top_indices(x: Tensor, k: int) -> Tensor:
    """Where x [batch, n] has its `k` highest values. Of equal ones, the first wins."""
    values, indices = x.topk(min(k + 1, x.shape[1]))
    is_tie = (values[:, 1:] == values[:, :-1]) & (values[:, 1:] > -math.inf)
    if is_tie.any():  # `topk` gives those in any order
        indices = x.argsort(descending=True, stable=True)
    return indices[:, :k].int()


class BeamSearch:
    """Gives `i, state, beam, *by_row` for each step, until all hypotheses have finished.

    `by_row` has what a step reads of each row. If it is given, a row that has finished
    leaves the batch, and a step gets only the others.
    """

    def __init__(
        self, first_state: State, beam: Beam, by_row: list | None = None
    ) -> None:
        self.first_state = first_state
        self.beam = beam
        self.by_row = by_row
        self.tensors = beam.first_tensors(first_state)
        self.found = beam.hypotheses  # of all rows

    def __iter__(self) -> typing.Iterator[tuple]:
        beam = self.beam
        while beam.hypotheses.running.any():
            is_running = beam.hypotheses.running.any(dim=1)
            if self.by_row is not None and not is_running.all():
                self._keep_only(is_running.nonzero()[:, 0])
            state = self.first_state.for_step(self.tensors, beam.hypotheses.running)
            yield beam.i, state, beam, *(self.by_row or ())
            beam.i += 1

    def end_step(self, state: State) -> None:
        self.tensors = state.previous | state.next

    def end_rows(self, ends: Tensor) -> None:
        """Finishes those hypotheses for which the loop's `end` holds."""
        beam = self.beam
        running = beam.hypotheses.running & ~(beam.grew & ends)
        beam.hypotheses = beam.hypotheses._replace(running=running)

    def results(self) -> Hypotheses:
        self._collect()
        self.first_state.next = self.tensors
        return self.beam.finished(self.found)

    def _collect(self) -> None:
        """Puts the beam's hypotheses in their places among those of all rows."""

        def put_back(whole: Tensor, part: Tensor) -> Tensor:
            whole = Tensors.padded(whole, list(part.shape[2:]))  # its steps have grown
            return whole.to(part.dtype).index_copy(0, self.beam.rows.long(), part)

        (steps, *others), (new_steps, *new) = self.found, self.beam.hypotheses
        steps = {name: put_back(x, new_steps[name]) for name, x in steps.items()}
        self.found = Hypotheses(steps, *map(put_back, others, new))

    def _keep_only(self, kept: Tensor) -> None:
        def cut(x: typing.Any) -> typing.Any:
            return map_tensors(lambda part: part[kept], x)

        self._collect()
        self.beam.rows = cut(self.beam.rows)
        self.beam.hypotheses = cut(self.beam.hypotheses)
        self.tensors = cut(self.tensors)
        self.by_row = cut(self.by_row)
