"""The globals of a config that change what its network computes or learns.

These are all that RETURNN's layers look up, but for those that choose how to debug or
how to compute one and the same result. The optimiser and the data are no part of a spec.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

_LEFT_OUT = "this setting has no counterpart, and is left out"
_WARNINGS = {
    "param_dropout": _LEFT_OUT,
    "param_variational_noise": _LEFT_OUT,
    "search_train_network_layers": _LEFT_OUT,
    "preload_from_files": "this setting is left out: only `--checkpoint` is read",
    "decouple_constraints": (
        "with this setting `L2` is no loss, so it is left out: give the optimiser a "
        "weight decay"
    ),
}


def setting_warnings(source: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each setting that the spec does not follow, and what to say of it."""
    return ((name, words) for name, words in _WARNINGS.items() if source.get(name))
