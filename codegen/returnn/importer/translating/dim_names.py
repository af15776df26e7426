"""The dims that an imported spec declares.

RETURNN pairs axes by size, and a spec by name. So each size first gets a dim named
after its layer. Those that turn out to meet become one, and the walk is repeated.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from itertools import combinations

from codegen.returnn.importer.names import unique, valid_name
from codegen.returnn.importer.reading.dim_tags import DimSize, dim_name
from codegen.returnn.importer.translating.tensors import Axis

HEADS = "heads"
_Key = tuple[str, int | None]
_RESERVED = ("batch", "init", "steps")
_DIRECTIONS = {"fw", "bw", "fwd", "bwd", "forward", "backward"}
# A dim at which this many layers meet runs through a stack of residual blocks.
_MEETINGS_OF_THE_MODEL_DIM = 6


class DimNames:
    def __init__(self) -> None:
        self._names: dict[_Key, str] = {}
        self._keys: dict[str, _Key] = {}
        self._merged: dict[_Key, _Key] = {}
        self._meetings: list[tuple[_Key, _Key]] = []
        self._apart: set[tuple[_Key, _Key]] = set()
        self._labels: dict[_Key, str] = {}

    @property
    def declared(self) -> dict[str, int | str]:
        return {name: size or "dynamic" for name, (_, size) in self._keys.items()}

    def declare(self, stem: str, size: int | None, beside: Iterable[Axis] = ()) -> Axis:
        """The dim of this stem and size. It differs from all that stand `beside` it."""
        key = self._final((stem, size))
        if key not in self._names:
            wanted = valid_name(key[0])
            is_free = wanted not in self._keys and wanted not in _RESERVED
            name = unique(wanted if is_free else f"{wanted}_{size or ''}", self._keys)
            self._names[key], self._keys[name] = name, key
        beside = list(beside)
        if any(axis.root == self._names[key] for axis in beside):
            return self.declare(f"{stem}_inner", size, beside)
        return Axis(self._names[key], size)

    def of_label(self, size: DimSize) -> Axis:
        """The one dim for a static `Dim` object."""
        key = next((key for key, x in self._labels.items() if x == size.label), None)
        if key is None:
            key = unique(dim_name(size.label), {stem for stem, _ in self._labels}), int(
                size
            )
            self._labels[key] = size.label
        return self.declare(*key).labelled(size.label)

    def bind(self, axis: Axis, label: str) -> Axis:
        """Notes that an input's axis is this `Dim` object."""
        if label and axis.is_static:
            self._labels.setdefault(self._keys[axis.name], label)
        return axis.labelled(label)

    def start_pass(self) -> None:
        self._meetings.clear()
        self._apart.clear()

    def meet(self, one: Axis, other: Axis) -> None:
        """Notes that two axes pair, and had better be one dim."""
        if one.name in self._keys and other.name in self._keys:
            self._meetings.append((self._keys[one.name], self._keys[other.name]))

    def keep_apart(self, axes: Iterable[Axis]) -> None:
        """Notes the axes of one tensor, which cannot have a dim twice."""
        keys = [self._keys[axis.root] for axis in axes if axis.root in self._keys]
        self._apart.update(combinations(keys, 2))

    def merge(self) -> None:
        """Makes one dim of those that met. All names are then given anew."""
        age = {key: place for place, key in enumerate(self._names)}
        for pair in self._meetings:
            keys = set(map(self._final, pair))
            labels = {x for key, x in self._labels.items() if self._final(key) in keys}
            if (
                len(keys) == 2
                and len(labels) < 2
                and all(keys != set(map(self._final, apart)) for apart in self._apart)
            ):
                older, younger = sorted(keys, key=lambda k: (k[0] != HEADS, age[k]))
                self._merged[younger] = older
        busiest = Counter(self._final(one) for one, _ in self._meetings if one[1])
        for key, count in busiest.most_common(1):
            if count >= _MEETINGS_OF_THE_MODEL_DIM and ("model", key[1]) not in age:
                self._merged[key] = ("model", key[1])
        self._names.clear()
        self._keys.clear()

    def _final(self, key: _Key) -> _Key:
        while key in self._merged:
            key = self._merged[key]
        return key


def stem_of(layer_name: str) -> str:
    """What a layer's name has in common with its like in other blocks."""
    inside_block = re.sub(r"^.*?_\d+_(?=.*[a-zA-Z])", "", layer_name)
    words = re.findall(r"[^\W\d_]+", inside_block)
    return "_".join(word for word in words if word not in _DIRECTIONS) or "hidden"
