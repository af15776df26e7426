"""CTC's probability of a prefix, label by label."""

import typing

from codegen.templates.shared.framework import State, Tensor, Tensors, top_indices


class CtcPrefixScorer:
    """How much each label would change the log-probability of the labels so far.

    This is the score of Watanabe et al. 2017. For each number of frames, the state has
    the log-probability of those labels with a last frame that is a "blank" or a "label".
    It is float64, so that sums over all frames can take the place of a loop.
    """

    never = -1e6  # the log of 0. Being finite, it can be subtracted again.

    def __init__(
        self,
        blank: int,
        end_labels: typing.Sequence[int],
        vocab: int,
        top: int | None = None,
    ) -> None:
        self.blank = blank
        self.end_labels = end_labels
        self.vocab = vocab
        self.top = top

    def prepare(self, log_probs: Tensor, lens: Tensor) -> Tensor:
        """[batch, time, classes] -> the probabilities [batch, classes, time + 1]

        The padding, and one more frame, are surely blank.
        """
        batch, frames, classes = Tensors.shape(log_probs)
        x = Tensors.cast(Tensors.detached(log_probs), "float64")
        x = Tensors.concat([x, Tensors.zeros([batch, 1, classes], x)], 1)
        is_real = Tensors.range(frames + 1, x) < lens[:, None]
        is_blank = Tensors.equal(Tensors.range(classes, x), self.blank)
        padding = Tensors.cast(is_blank, "float64")
        return Tensors.swap_last_axes(
            Tensors.where(is_real[..., None], Tensors.exp(x), padding)
        )

    def start(self, state: State, shape: list, frames: Tensor | int) -> None:
        for name in "count", "last":
            state[name] = Tensors.first_zeros(state, shape, "int32")
        for name in "blank", "label":
            state[name] = Tensors.first_zeros(state, [*shape, frames + 2], "float64")

    def step(
        self,
        probs: Tensor,
        lens: Tensor,
        label: Tensor,  # [batch] or [batch, beam]
        state: State,
        candidates: Tensor | None = None,
        # The labels of a prefix, which count as little as the first.
        skip: Tensor | int = 0,
    ) -> Tensor:
        """-> [batch, vocab] or [batch, beam, vocab]"""
        rows = Tensors.shape(label)
        by_beam = [rows[0], rows[1] if rows[1:] else 1]
        positions = Tensors.shape(probs)[2] + 1
        count = state.prev("count")
        is_empty = Tensors.reshape(count <= skip, by_beam)
        label = Tensors.where(is_empty, -1, Tensors.reshape(label, by_beam))

        before = (
            Tensors.reshape(state.prev(x), [*by_beam, positions])
            for x in ("blank", "label")
        )
        is_repeat = Tensors.equal(label, Tensors.reshape(state.prev("last"), by_beam))
        in_blank, in_label, prefix = self._advance(probs, label, is_repeat, *before)
        state["count"] = count + 1
        state["last"] = Tensors.reshape(label, rows)
        state["blank"] = Tensors.reshape(in_blank, [*rows, positions])
        state["label"] = Tensors.reshape(in_label, [*rows, positions])

        scores = self._scores(probs, lens, label, in_blank, in_label, candidates)
        is_possible = (scores > self.never / 10) & (prefix[..., None] > self.never / 10)
        changes = Tensors.where(is_possible, scores - prefix[..., None], -1e30)
        changes = Tensors.cast(changes[..., : self.vocab], "float32")
        return Tensors.reshape(changes, [*rows, self.vocab])

    def _advance(
        self,
        probs: Tensor,
        label: Tensor,
        is_repeat: Tensor,
        in_blank: Tensor,
        in_label: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """With one more `label`, or with none at all where that is negative."""
        is_empty = label < 0
        blanks = self._log(probs[:, None, self.blank])  # [batch, 1, time + 1]
        labels = self._log(Tensors.pick(probs, Tensors.at_least(label, 0)))
        ready = Tensors.where(
            is_repeat[..., None], in_blank, self._either(in_blank, in_label)
        )
        prefix = Tensors.logsumexp(ready[..., :-1] + labels, -1)
        in_label = self._runs(ready, labels)
        in_blank = self._runs(in_label, blanks)
        return (
            Tensors.where(is_empty[..., None], self._running_sums(blanks), in_blank),
            Tensors.where(is_empty[..., None], self.never, in_label),
            Tensors.where(is_empty, 0.0, prefix),
        )

    def _scores(
        self,
        probs: Tensor,
        lens: Tensor,
        last: Tensor,
        in_blank: Tensor,
        in_label: Tensor,
        candidates: Tensor | None,
    ) -> Tensor:
        """The log-probability of the prefix with each class after it."""
        total = self._either(in_blank, in_label)  # [batch, beam, time + 2]
        batch, beam, positions = Tensors.shape(total)
        is_real = Tensors.range(positions - 1, total) < lens[:, None, None]
        ready = Tensors.where(is_real, total[..., :-1], 2 * self.never)
        peak = Tensors.max(ready, -1)[..., None]
        weights = Tensors.exp(ready - peak)
        again = self._log(Tensors.pick(probs, Tensors.at_least(last, 0)))
        again = Tensors.logsumexp(in_blank[..., :-1] + again, -1)[..., None]

        labels = Tensors.range(probs.shape[1], total)
        if candidates is None:
            scores = peak + self._log(weights @ Tensors.swap_last_axes(probs))
            scores = Tensors.where(
                Tensors.equal(labels, last[..., None]), again, scores
            )
        else:
            flat = Tensors.reshape(candidates, [batch * beam, candidates.shape[-1]])
            best = Tensors.reshape(top_indices(flat, self.top), [batch, beam, self.top])
            some = peak + self._log(
                Tensors.sum(Tensors.pick(probs, best) * weights[:, :, None], -1)
            )
            some = Tensors.where(Tensors.equal(best, last[..., None]), again, some)
            none = Tensors.zeros([batch * beam, probs.shape[1]], total) + self.never
            flat_shape = [batch * beam, self.top]
            scores = Tensors.put_last(
                none,
                Tensors.reshape(best, flat_shape),
                Tensors.reshape(some, flat_shape),
            )
            scores = Tensors.reshape(scores, [batch, beam, probs.shape[1]])
        scores = Tensors.where(Tensors.equal(labels, self.blank), self.never, scores)
        for end_label in self.end_labels:
            scores = Tensors.where(
                Tensors.equal(labels, end_label), total[..., -1:], scores
            )
        return scores

    def _runs(self, ready: Tensor, log_probs: Tensor) -> Tensor:
        """Of all ways to start where one is `ready`, and then to stay in one class."""
        sums = self._running_sums(log_probs)
        runs = sums[..., 1:] + Tensors.logcumsumexp(ready[..., :-1] - sums[..., :-1])
        return Tensors.concat([0 * runs[..., :1] + self.never, runs], -1)

    def _running_sums(self, x: Tensor) -> Tensor:
        return Tensors.concat([0 * x[..., :1], Tensors.cumsum(x)], -1)

    def _either(self, a: Tensor, b: Tensor) -> Tensor:
        return Tensors.logsumexp(Tensors.stack([a, b], -1), -1)

    def _log(self, x: Tensor) -> Tensor:
        return Tensors.at_least(Tensors.log(x), self.never)
