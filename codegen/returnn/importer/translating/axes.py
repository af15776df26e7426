"""RETURNN's descriptions of axes, such as `T`, `static:0` or `-1`."""

from __future__ import annotations

import re
from typing import Any

from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.reading.dim_tags import dim_name, dim_size, is_dim
from codegen.returnn.importer.translating.tensors import BATCH, Axis, Value

INTEGER = re.compile(r"-?[0-9]{1,9}")
_SYNONYMS = {
    "batch": "b",
    "time": "t",
    "feature": "f",
    "non_spatial": "f",
    "s": "spatial",
    "d": "dynamic",
    "dyn": "dynamic",
}


def find_axis(x: Value, description: Any) -> Axis:
    found = find_axes(x, description)
    if len(found) != 1:
        amount = "several axes" if found else "no axis"
        raise Mismatch(f"`{description}` means {amount} of {x.shape}")
    return found[0]


def find_axes(x: Value, description: Any) -> list[Axis]:
    """The axes of `x` that are meant, each once, in the description's order."""
    if description is None or description == "":
        return []
    if isinstance(description, list):
        return list(dict.fromkeys(a for d in description for a in find_axes(x, d)))
    if isinstance(description, int):
        return [_nth(x, list(x.axes), description, description)]
    if not isinstance(description, str):
        raise Unsupported(f"`{description}` describes no axis")
    if is_dim(description):
        return [_labelled(x, description)]
    kind, _, detail = description.lower().partition(":")
    if kind == "dim":
        return [axis for axis in x.axes if axis.size == _integer(detail)]
    if kind in ("stag", "tag"):
        return [_tagged(x, detail)]
    if kind == "stag-single":
        index, _, tag = detail.partition(":")
        tagged = [axis for axis in x.spatial_axes if tag in axis.tag.lower()]
        return [_nth(x, tagged, _integer(index), description)]
    group = _group(x, _SYNONYMS.get(kind, kind))
    return [_nth(x, group, _integer(detail), description)] if detail else group


def _integer(text: str) -> int:
    if not INTEGER.fullmatch(text.strip()):
        raise Unsupported(f"`{text}` must be a whole number, to describe an axis")
    return int(text)


def _group(x: Value, kind: str) -> list[Axis]:
    if kind == "t":
        return [x.time_axis]
    groups = {
        "b": [axis for axis in x.axes if axis == BATCH],
        "t?": [axis for axis in x.axes if axis == x.time],
        "f": [axis for axis in x.axes if axis == x.optional_feature],
        "*": list(x.axes),
        "static": x.static_axes,
        "dynamic": x.dynamic_axes,
        "spatial": x.spatial_axes,
        "spatial_except_time": [axis for axis in x.spatial_axes if axis != x.time],
        "except_time": [axis for axis in x.axes if axis not in (BATCH, x.time)],
        "except_batch": [axis for axis in x.axes if axis != BATCH],
    }
    if kind in groups:
        return groups[kind]
    if set(kind) <= set("btf"):
        return find_axes(x, list(kind))
    raise Unsupported(f"`{kind}` describes no axis")


def _nth(x: Value, axes: list[Axis], index: int, description: Any) -> Axis:
    if not -len(axes) <= index < len(axes):
        raise Mismatch(f"its input {x.shape} has no axis `{description}`")
    return axes[index]


def _tagged(x: Value, tag: str) -> Axis:
    found = [axis for axis in x.axes if tag in axis.tag.lower()]
    # RETURNN's names depend on its version, but seldom is there a choice.
    found = found or x.dynamic_axes
    if len(found) != 1:
        raise Mismatch(f"cannot tell which axis of {x.shape} has the tag `{tag}`")
    return found[0]


def _labelled(x: Value, label: str) -> Axis:
    """RETURNN insists that `x` has the `Dim`, so the only axis of its size is it."""
    if is_dim(label, "batch"):
        return find_axis(x, "b")
    alike = [a for a in x.axes if a != BATCH and a.size == dim_size(label)]
    found = [axis for axis in alike if axis.label == label]
    found = found or [axis for axis in alike if not axis.label] or alike
    if len(found) != 1 or is_dim(label, "step"):
        raise Mismatch(f"cannot tell which axis of {x.shape} is `{dim_name(label)}`")
    return found[0]
