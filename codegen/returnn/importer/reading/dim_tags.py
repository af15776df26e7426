"""RETURNN's `Dim` objects, as the texts `$dim:SIZE:NAME` that stand for them.

A text can be a key of a mapping, as a `Dim` can. Equal dims have equal texts.
"""

from __future__ import annotations

import re
from typing import Any

_DIM = re.compile(r"\$dim:([1-9][0-9]{0,8}|dynamic|batch|step):(.*)", re.DOTALL)
_OF_INPUTS = ("#dims", "#sparse_dim")


class DimSize(int):
    """The size of a static `Dim`, which remembers the dim."""

    label: str


def is_dim(value: Any, kind: str | None = None) -> bool:
    """Whether it is a `Dim`, or one of the kind `dynamic`, `batch` or `step`."""
    found = _DIM.fullmatch(value) if isinstance(value, str) else None
    return found is not None and kind in (None, found[1])


def dim_name(label: str) -> str:
    return label.split(":", 2)[2]


def dim_size(label: Any) -> DimSize | None:
    """None for anything but a static `Dim`."""
    text = label.split(":")[1] if is_dim(label) else ""
    if not text.isdigit():
        return None
    size = DimSize(text)
    size.label = label
    return size


def as_sizes(value: Any) -> Any:
    """An option with sizes in place of its static dims."""
    if isinstance(value, list):
        return [as_sizes(item) for item in value]
    return dim_size(value) or value


def without_dims(value: Any) -> Any:
    """Data of a source, in which each `Dim` is Python like any other."""
    if is_dim(value) or (isinstance(value, dict) and any(map(is_dim, value))):
        return {"$python": "Dim"}
    if isinstance(value, dict):
        return {k: without_dims(x) for k, x in value.items() if k not in _OF_INPUTS}
    return list(map(without_dims, value)) if isinstance(value, list) else value


def with_shape(options: dict[str, Any]) -> dict[str, Any]:
    """An input's options, with sizes in place of dims. `#dims` keeps the dims."""
    options, labels = dict(options), {}
    for key in ("dim_tags", "dims"):
        tags = options.get(key)
        if isinstance(tags, list) and all(map(is_dim, tags)):
            del options[key]
            batch = [index for index, tag in enumerate(tags) if is_dim(tag, "batch")]
            labels["#dims"] = own = [tag for tag in tags if not is_dim(tag, "batch")]
            options["shape"] = [_plain_size(tag) for tag in own]
            if batch != [0]:
                options["batch_dim_axis"] = batch[0] if batch else None
    if is_dim(options.get("sparse_dim")):
        labels["#sparse_dim"] = tag = options.pop("sparse_dim")
        options.update(sparse=True, dim=_plain_size(tag))
    elif options.get("sparse_dim", False) is None:
        del options["sparse_dim"]
    return {key: x for key, x in options.items() if key not in _OF_INPUTS} | labels


def _plain_size(label: str) -> int | None:
    size = dim_size(label)
    return None if size is None else int(size)
