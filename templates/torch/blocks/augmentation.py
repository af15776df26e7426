"""SpecAugment."""

import torch
from torch import Tensor, nn


class SpecAugment(nn.Module):
    """In training, hides random spans of x [batch, time, ..., feature] in each row."""

    def __init__(
        self,
        *,
        time_masks: tuple[int, int] = (2, 8),  # the least and the most
        frames_per_time_mask: int | None = None,
        max_time_width: int = 20,
        feature_masks: tuple[int, int] = (2, 5),
        max_feature_width: int,
        value: float = 0.0,
    ) -> None:
        super().__init__()
        self.time_masks = time_masks
        self.frames_per_time_mask = frames_per_time_mask
        self.max_time_width = max_time_width
        self.feature_masks = feature_masks
        self.max_feature_width = max_feature_width
        self.value = value

    def forward(
        self, x: Tensor, lens: Tensor, training: bool, strength: Tensor | None = None
    ) -> Tensor:
        if not training:
            return x
        batch, time, *others, dim = x.shape
        ones = torch.ones([batch], device=x.device)
        strength = ones if strength is None else ones * strength.clamp(0, 1)

        least, most = self.time_masks
        slots = most
        limits = torch.full_like(lens, most)
        if self.frames_per_time_mask:
            slots = most + time // self.frames_per_time_mask
            limits = (lens // self.frames_per_time_mask).clamp(min=most)
        counts = random_counts(strength * least, strength * limits)
        frames = random_spans(lens, time, counts, slots, self.max_time_width)

        least, most = self.feature_masks
        counts = random_counts(strength * least, strength * most)
        dims = torch.full_like(lens, dim)
        features = random_spans(dims, dim, counts, most, self.max_feature_width)

        hidden = frames[:, :, None] | features[:, None, :]  # [batch, time, feature]
        hidden = hidden.reshape([batch, time, *[1] * len(others), dim])
        return x.masked_fill(hidden, self.value)


def random_counts(least: Tensor, most: Tensor) -> Tensor:
    """A whole number for each row, between these bounds as they are rounded down."""
    choices = most.floor() - least.floor() + 1
    return (least.floor() + torch.rand_like(least) * choices).int()


def random_spans(
    lens: Tensor,
    size: int,
    counts: Tensor,
    slots: int,  # at least the greatest count, from padded sizes alone
    max_width: int,
) -> Tensor:
    """[batch, size], true in spans that start at distinct places within `lens`."""
    batch = lens.shape[0]
    places = torch.arange(size + slots, device=lens.device)

    # The places with the highest random scores are the starts.
    scores = torch.rand([batch, size + slots], device=lens.device)
    scores = scores.masked_fill(places >= lens[:, None], -1)
    starts = scores.topk(slots).indices  # [batch, slots]

    widths = torch.randint_like(starts, 1, max_width + 1)
    widths = widths * (places[:slots] < torch.minimum(counts, lens)[:, None])
    offsets = places[:size] - starts[:, :, None]  # [batch, slots, size]
    return ((offsets >= 0) & (offsets < widths[:, :, None])).any(dim=1)
