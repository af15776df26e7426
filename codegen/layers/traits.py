"""What the passes need to know of how a class treats its axes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from codegen.dims import Dim


class Reach(NamedTuple):
    """The frames of an axis that frame `t` of the result depends on.

    They go from `t * stride - before` to `t * stride + after`.
    """

    before: float
    after: float
    stride: int = 1


HERE = Reach(0, 0)
PAST = Reach(math.inf, 0)
FUTURE = Reach(0, math.inf)
EVERYWHERE = Reach(math.inf, math.inf)

Options = Mapping[str, Any]
Reaches = Mapping[Dim, Reach]


def window_reach(extent: int, padding: tuple[int, int], stride: int) -> Reach:
    left, _ = padding
    return Reach(left, extent - 1 - left, stride)


class AxisUse(NamedTuple):
    """Which axes of a tensor with too many for a kernel may be merged into one.

    By default those are all that no option names, and that the result keeps.

    Attributes:
        takes_any_rank: It needs no merging, since it only reshapes or is the user's.
        folds_others: Outside a step, it folds the other axes into the batch itself.
        reads_features: It looks at the feature dim, as all classes with weights do.
        pairs: It matters which input has a dim. Otherwise the inputs broadcast.
        sums_all: It treats even those axes alike that the result lacks.
        alike: The settled option that lists axes which it treats alike.
    """

    takes_any_rank: bool = False
    folds_others: bool = False
    reads_features: bool = False
    pairs: bool = False
    sums_all: bool = False
    alike: str = ""
