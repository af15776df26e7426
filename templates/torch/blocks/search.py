"""Beam search."""

import contextlib
import math
import typing

import torch
from torch import Tensor, nn

from codegen.templates.torch.blocks.elementwise import widened
from codegen.templates.torch.blocks.loops import longest
from codegen.templates.torch.blocks.rows import map_tensors
from codegen.templates.torch.blocks.state import State


@contextlib.contextmanager
def evaluation_mode(model: nn.Module) -> typing.Iterator[None]:
    """As after `model.eval()`. Each module then gets its own mode back."""
    in_training = [module for module in model.modules() if module.training]
    for module in in_training:
        module.training = False
    try:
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
    return indices[:, :k]


class Hypotheses(typing.NamedTuple):
    """The best first. An unfilled slot has length 0 and the score -inf."""

    labels: Tensor  # [batch, beam, steps]
    lens: Tensor  # [batch, beam]
    scores: Tensor  # [batch, beam]
    running: Tensor  # [batch, beam]


class Beam:
    """The hypotheses of a search at step `i`, for those `rows` that are still in it.

    After a choice, `sources` [batch, beam] has the place that each hypothesis had
    before it, and `grew` says which of them have gained a label.
    """

    def __init__(
        self,
        size: int,
        max_steps: Tensor,  # [batch]
        *,
        end_labels: typing.Sequence[int] = (),
        prefix: tuple[Tensor, Tensor] | None = None,  # labels and their lengths
        length_normalization: float = 0.0,
    ) -> None:
        self.size = size
        self.max_steps = max_steps[:, None]
        self.end_labels = end_labels
        self.prefix = prefix
        self.length_normalization = length_normalization
        self.i = 0
        self.rows = torch.arange(len(max_steps), device=max_steps.device)

        # Each row starts with one empty hypothesis.
        zeros = max_steps.new_zeros([len(max_steps), size])
        is_first = zeros + torch.arange(size, device=zeros.device) == 0
        self.hypotheses = Hypotheses(
            labels=zeros.new_zeros([*zeros.shape, longest(max_steps)]),
            lens=zeros,
            scores=zeros.float().masked_fill(~is_first, -math.inf),
            running=is_first & (self.max_steps > 0),
        )

    def choose(self, log_probs: Tensor, state: State) -> tuple[Tensor, State]:
        """Keeps the best of all extensions and all finished hypotheses.

        Gives their new labels [batch, beam], and the state in their order.
        """
        grows, forced = self._follow_prefix()
        scores, lens = self._expand(widened(log_probs), grows)
        self.sources, labels, scores = self._prune(scores, lens)
        self.grew = self.follow(grows) & (scores > -math.inf)
        self.hypotheses = self._record(labels, self.follow(lens), scores)
        tensors = map_tensors(self.follow, state.previous | state.next)
        labels = torch.where(self.grew, labels, forced)
        return labels, state.for_step(tensors, state.running)

    def take(self, x: Tensor) -> Tensor:
        """x [batch, ...] of the whole batch, for the rows that are still in it."""
        return x[self.rows]

    def follow(self, x: Tensor) -> Tensor:
        """x [batch, beam, ...] from before the choice, for the hypotheses after it."""
        rows = torch.arange(len(x), device=x.device)
        return x[rows[:, None], self.sources]

    def normalized(self, scores: Tensor, lens: Tensor) -> Tensor:
        if not self.length_normalization:
            return scores
        return scores / lens.clamp(min=1).to(scores.dtype) ** self.length_normalization

    def _follow_prefix(self) -> tuple[Tensor, Tensor | int]:
        """Which hypotheses may gain a label, and what the others are fed instead."""
        running = self.hypotheses.running
        if self.prefix is None or self.i >= self.prefix[0].shape[1]:
            return running, 0
        prefix, prefix_lens = map(self.take, self.prefix)
        return running & (self.i >= prefix_lens[:, None]), prefix[:, self.i, None]

    def _expand(self, log_probs: Tensor, grows: Tensor) -> tuple[Tensor, Tensor]:
        """The candidates' scores [batch, beam, vocab] and lengths [batch, beam]."""
        # A hypothesis that does not grow has one candidate: itself.
        itself = log_probs.new_full(log_probs.shape[-1:], -math.inf)
        itself[0] = 0
        gains = torch.where(grows[..., None], log_probs, itself)
        return self.hypotheses.scores[..., None] + gains, self.hypotheses.lens + grows

    def _prune(self, scores: Tensor, lens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The source, the label and the score of the best candidates, [batch, beam]."""
        vocab = scores.shape[-1]
        merits = self.normalized(scores, lens[..., None])
        best = top_indices(merits.flatten(1), self.size)
        return best // vocab, (best % vocab).int(), scores.flatten(1).gather(1, best)

    def _record(self, labels: Tensor, lens: Tensor, scores: Tensor) -> Hypotheses:
        """Appends the new labels, and ends the hypotheses that are complete."""
        old = self.hypotheses
        steps = torch.arange(old.labels.shape[2], device=labels.device)
        is_newest = (steps == lens[..., None] - 1) & self.grew[..., None]
        history = torch.where(is_newest, labels[..., None], self.follow(old.labels))

        is_filled = scores > -math.inf
        running = self.follow(old.running) & is_filled
        running &= lens < self.take(self.max_steps)
        for end_label in self.end_labels:
            running &= ~self.grew | (labels != end_label)
        return Hypotheses(history, lens * is_filled, scores, running)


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
        self.tensors = first_state.next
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
        labels, lens, scores, running = self.found
        steps = torch.arange(longest(lens), device=lens.device)
        labels = labels[..., : len(steps)] * (steps < lens[..., None])
        return Hypotheses(labels, lens, self.beam.normalized(scores, lens), running)

    def _collect(self) -> None:
        """Puts the beam's hypotheses in their places among those of all rows."""
        pairs = zip(self.found, self.beam.hypotheses, strict=True)
        rows = self.beam.rows
        self.found = Hypotheses(
            *(whole.to(part.dtype).index_copy(0, rows, part) for whole, part in pairs)
        )

    def _keep_only(self, kept: Tensor) -> None:
        def cut(x: typing.Any) -> typing.Any:
            return map_tensors(lambda part: part[kept], x)

        self._collect()
        self.beam.rows = cut(self.beam.rows)
        self.beam.hypotheses = cut(self.beam.hypotheses)
        self.tensors = cut(self.tensors)
        self.by_row = cut(self.by_row)
