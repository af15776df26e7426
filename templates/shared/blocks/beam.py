"""The hypotheses of a search, and the choice of one label at each step."""

import math
import typing

from codegen.templates.shared.framework import (
    State,
    Tensor,
    Tensors,
    longest,
    top_indices,
)


class Hypotheses(typing.NamedTuple):
    """The best first. An unfilled slot has length 0 and the score -inf."""

    # The "labels", and any other layers along them
    steps: dict[str, Tensor]  # [batch, beam, steps, ...]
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
        size: Tensor | int,
        max_steps: Tensor,  # [batch]
        *,
        end_labels: typing.Sequence[int] = (),
        prefix: tuple[Tensor, Tensor] | None = None,  # labels and their lengths
        length_normalization: float = 0.0,
        room: Tensor | int | None = None,  # for all steps, where no shape may grow
        along: dict[str, Tensor] | None = None,  # zeros like each layer to `record`
    ) -> None:
        self.size = size
        self.max_steps = max_steps[:, None]
        self.end_labels = end_labels
        self.prefix = prefix
        self.length_normalization = length_normalization
        self.room = Tensors.fixed_room(max_steps) if room is None else room
        self.i: Tensor | int = 0
        (batch,) = Tensors.shape(max_steps)
        self.rows = Tensors.range(batch, max_steps)

        def no_steps(x: Tensor) -> Tensor:
            count = 0 if self.room is None else self.room
            return Tensors.zeros([batch, size, count, *Tensors.shape(x)[1:]], x)

        # Each row starts with one empty hypothesis.
        zeros = Tensors.zeros([batch, size], self.rows)
        is_first = Tensors.equal(zeros + Tensors.range(size, zeros), 0)
        examples = {"labels": self.rows, **(along or {})}
        self.hypotheses = Hypotheses(
            steps={name: no_steps(x) for name, x in examples.items()},
            lens=zeros,
            scores=Tensors.where(is_first, Tensors.as_score(zeros), -math.inf),
            running=is_first & (self.max_steps > 0),
        )

    def first_tensors(self, first_state: State) -> dict[str, Tensor]:
        """All that follows the hypotheses from step to step."""
        return first_state.next

    def choose(self, log_probs: Tensor, state: State) -> tuple[Tensor, State]:
        """Keeps the best of all extensions and all finished hypotheses.

        Gives their new labels [batch, beam], and the state in their order.
        """
        is_forced, forced = self._forced()
        grows = self.hypotheses.running & ~is_forced
        gains = self._expand(Tensors.as_score(log_probs), grows)
        lens = self.hypotheses.lens + Tensors.cast(grows, "int32")
        self.sources, labels, scores = self._select(gains, lens)
        self.grew = self.follow(grows) & (scores > -math.inf)
        self._extend(labels, self.follow(lens), scores)
        tensors = {
            name: self.follow(x) for name, x in (state.previous | state.next).items()
        }
        labels = Tensors.where(self.grew, labels, forced)
        return labels, state.for_step(tensors, state.running)

    def take(self, x: Tensor) -> Tensor:
        """x [batch, ...] of the whole batch, for the rows that are still in it."""
        return Tensors.take(x, self.rows)

    def follow(self, x: Tensor) -> Tensor:
        """x [batch, beam, ...] from before the choice, for the hypotheses after it."""
        return Tensors.pick(x, self.sources)

    def record(self, name: str, x: Tensor) -> None:
        """After a choice: notes x [batch, beam, ...] beside each new label."""
        steps, lens, _, _ = self.hypotheses
        steps = steps | {name: self._with_last(steps[name], x, lens, self.grew)}
        self.hypotheses = self.hypotheses._replace(steps=steps)

    def finished(self, found: Hypotheses) -> Hypotheses:
        """With their final scores, and with nothing after their ends."""
        self.hypotheses, steps = found, {}
        for name, x in found.steps.items():
            positions = Tensors.range(Tensors.shape(x)[2], found.lens)
            is_real = positions < found.lens[..., None]  # [batch, beam, steps]
            x = Tensors.select(is_real, x, Tensors.zeros(Tensors.shape(x), x))
            steps[name] = Tensors.used_steps(x, Tensors.any(Tensors.any(is_real, 0), 0))
        return found._replace(
            steps=steps, scores=self._normalized(found.scores, found.lens)
        )

    def _forced(self) -> tuple[Tensor, Tensor | int]:
        """The rows that are still fed their prefix, and that label, as [batch, 1]."""
        if self.prefix is None:
            return self.rows[:, None] < 0, 0
        prefix, prefix_lens = map(self.take, self.prefix)
        is_now = Tensors.equal(Tensors.range(Tensors.shape(prefix)[1], prefix), self.i)
        forced = Tensors.sum(Tensors.where(is_now, prefix, 0), 1)
        return self.i < prefix_lens[:, None], forced[:, None]

    def _expand(self, log_probs: Tensor, grows: Tensor) -> Tensor:
        """What each candidate [batch, beam, vocab] adds to its hypothesis's score."""
        # A hypothesis that does not grow has one candidate: itself.
        labels = Tensors.range(log_probs.shape[-1], log_probs)
        itself = Tensors.where(labels > 0, -math.inf, Tensors.as_score(labels))
        return Tensors.where(grows[..., None], log_probs, itself)

    def _select(self, gains: Tensor, lens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The source, the label and the score of the best candidates, [batch, beam]."""
        scores = self.hypotheses.scores[..., None] + gains
        return best_extensions(
            scores, self.size, self._normalized(scores, lens[..., None])
        )

    def _extend(self, labels: Tensor, lens: Tensor, scores: Tensor) -> None:
        """Appends the new labels, and ends the hypotheses that are complete."""
        is_filled = scores > -math.inf
        running = self.follow(self.hypotheses.running) & is_filled
        running = running & (lens < self.take(self.max_steps))
        for end_label in self.end_labels:
            running = running & ~(self.grew & Tensors.equal(labels, end_label))
        steps = {name: self.follow(x) for name, x in self.hypotheses.steps.items()}
        lens = Tensors.where(is_filled, lens, 0)
        self.hypotheses = Hypotheses(steps, lens, scores, running)
        self.record("labels", labels)

    def _with_last(
        self, steps: Tensor, x: Tensor, lens: Tensor, grew: Tensor
    ) -> Tensor:
        """steps [batch, n, steps, ...], with `x` as the last of those that `grew`"""
        if self.room is None:  # so memory follows the steps that are taken
            steps = Tensors.padded(steps, [longest(lens), *Tensors.shape(steps)[3:]])
        positions = Tensors.range(Tensors.shape(steps)[2], lens)
        is_last = Tensors.equal(positions, lens[..., None] - 1) & grew[..., None]
        return Tensors.select(is_last, x[:, :, None], steps)

    def _normalized(self, scores: Tensor, lens: Tensor) -> Tensor:
        if not self.length_normalization:
            return scores
        return (
            scores
            / Tensors.as_score(Tensors.at_least(lens, 1)) ** self.length_normalization
        )


def best_extensions(
    scores: Tensor, count: Tensor | int, merits: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """scores [batch, beam, vocab] -> the source, label and score of the best by `merits`"""
    batch, beam, vocab = Tensors.shape(scores)
    flat = [batch, beam * vocab]
    best = top_indices(
        Tensors.reshape(scores if merits is None else merits, flat), count
    )
    return (
        best // vocab,
        best % vocab,
        Tensors.pick(Tensors.reshape(scores, flat), best),
    )


class SamplingBeam(Beam):
    """Each slot draws a sequence of its own. `uniform` gives the random numbers."""

    def __init__(
        self,
        uniform: typing.Callable,
        size: Tensor | int,
        max_steps: Tensor,
        **options: typing.Any,
    ) -> None:
        super().__init__(size, max_steps, **options)
        self.uniform = uniform
        zeros = self.hypotheses.lens
        scores, running = Tensors.as_score(zeros), zeros < self.max_steps
        self.hypotheses = self.hypotheses._replace(scores=scores, running=running)

    def follow(self, x: Tensor) -> Tensor:
        return x

    def _expand(self, log_probs: Tensor, grows: Tensor) -> Tensor:
        return super()._expand(
            log_probs - Tensors.logsumexp(log_probs, -1)[..., None], grows
        )

    def _select(self, gains: Tensor, lens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """With Gumbel's noise, a label is the highest as often as it is probable."""
        fractions = self.uniform(Tensors.shape(gains), training=True)
        noise = -Tensors.log(-Tensors.log(Tensors.at_least(fractions, 2**-25)))
        labels = Tensors.argmax(gains + noise, -1)
        gain = Tensors.pick_last(gains, labels[..., None])[..., 0]
        return (
            0 * lens + Tensors.range(self.size, lens),
            labels,
            self.hypotheses.scores + gain,
        )


def best_hypothesis(found: Hypotheses) -> tuple[Tensor, Tensor]:
    """The labels [batch, steps] and the lengths of each row's highest score."""
    best = Tensors.argmax(found.scores, 1)
    return Tensors.pick(found.steps["labels"], best), Tensors.pick(found.lens, best)
