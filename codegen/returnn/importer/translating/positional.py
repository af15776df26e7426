"""Formulas that count and broadcast axes by position, as TensorFlow does.

Elsewhere a value lacks the axes along which it broadcasts. Here it has them all, each
at the place that it has in RETURNN's tensor.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.reading.option_forms import WHOLE
from codegen.returnn.importer.translating.axes import find_axes
from codegen.returnn.importer.translating.common_options import (
    declared_type,
    in_declared_order,
)
from codegen.returnn.importer.translating.functions import Functions
from codegen.returnn.importer.translating.layer import Layer
from codegen.returnn.importer.translating.pairing import (
    Pairing,
    arrange,
    expand,
    insert,
    squeeze,
)
from codegen.returnn.importer.translating.scopes import Site, source_names
from codegen.returnn.importer.translating.tensors import (
    BATCH,
    Axis,
    Value,
    call,
)

_NOT_CONVERTED = (
    "its `out_type` has another number of axes than its sources, so those are taken as "
    "older RETURNNs gave them: unconverted, and attention weights with time after batch"
)
_OLD_WINDOWS = (
    "its weights have a `window_start`: some older RETURNNs moved a window back from the "
    "end of the sequence, but today's cuts it off there, and so do we"
)


class _Broadcasting(Pairing):
    """Pairs the last axes of its operands, whatever they are."""

    def __init__(self, layer: Layer) -> None:
        super().__init__(layer.walk.dims, layer.warn)
        self._layer = layer

    def align(
        self, values: Sequence[Value], any_time: bool = False, own: Sequence[Axis] = ()
    ) -> tuple[list[Value], list[Axis]]:
        if sum(bool(x.axes) for x in values) < 2:
            return super().align(values)
        owners = {
            place: x
            for x in reversed(values)
            for place in range(-len(x.axes), 0)
            if x.axes[place].size != 1
        }
        aligned = []
        for x in values:
            for place, axis in enumerate(x.axes, -len(x.axes)):
                if axis.size == 1:
                    x = squeeze(x, axis)
                    continue
                other = owners[place].axes[place]
                if (axis == BATCH) != (other == BATCH):
                    raise Mismatch("it pairs the batch with another axis")
                x = self.rename(x, axis, other, owners[place])
            aligned.append(x)
        common: list[Axis] = []
        wide = [x.axes[place] for place, x in owners.items()]
        for place in range(-max(len(x.axes) for x in values), 0):
            if place in owners:
                common.append(owners[place].axes[place])
            else:
                common.append(self._layer.new_axis(1, common, "one"))
                aligned[0] = expand(aligned[0], common[-1])
        if len(set(wide)) < len(wide):
            raise Mismatch("its result would have one axis twice")
        return aligned, common


class PositionalFunctions(Functions):
    def __init__(self, layer: Layer, sources: Sequence[Value]) -> None:
        super().__init__(layer, Value(""))
        self._layer, self._sources, self.pairing = layer, sources, _Broadcasting(layer)
        self._declared = declared_type(layer)
        self._ranges: list[Axis] = []
        self.table |= {
            "source": self._source,
            "expand_dims": self._expand_dims,
            "range": self._range,
        }

    def _converted(self) -> tuple[list[Value], list[Axis]]:
        """The sources with shared dims, and the axes that RETURNN expects of the result."""
        aligned, axes = self._layer.pairing.align(self._sources)
        return (
            aligned,
            in_declared_order(Value("", tuple(axes)), self._declared) or axes,
        )

    def _new_axis(self, size: int, beside: Sequence[Axis], stem: str = "") -> Axis:
        taken = [axis for x in self._sources for axis in x.axes]
        return self._layer.new_axis(size, (*beside, *taken), stem)

    def checked(self, y: Value) -> Value:
        """RETURNN does not look at the result: it must have the declared axes."""
        declared = self._declared
        sizes, batch = declared.get("shape", None), declared.raw("batch_dim_axis", 0)
        if sizes is None:
            _, axes = self._converted()
            batch = axes.index(BATCH) if BATCH in axes else None
            sizes = [axis.size for axis in axes if axis != BATCH]
            if size := self._layer.get("n_out", declared.get("dim", None)):
                sizes = [*sizes[:-1], size]
        found = y.axes.index(BATCH) if BATCH in y.axes else None
        if ([axis.size for axis in y.axes if axis != BATCH], found) != (sizes, batch):
            raise Mismatch(f"it gives {y.shape}, which its `out_type` does not declare")
        return y

    def _source(
        self, index: int, auto_convert: bool = True, enforce_batch_major: bool = False
    ) -> Value:
        if not 0 <= index < len(self._sources):
            raise Unsupported(f"it has no `source({index})`")
        x = self._sources[index]
        aligned, axes = self._converted() if auto_convert else ([], [])
        shape = self._declared.get("shape", None)
        if auto_convert and (shape is None or len(shape) == len({*axes} - {BATCH})):
            x = aligned[index]
            x = arrange(x, [axis for axis in axes if axis in x.axes])
            for place, axis in enumerate(axes):
                x = x if axis in x.axes else self._expand_dims(x, place)
        elif auto_convert:
            self._layer.warn(_NOT_CONVERTED)
            maker = self._definition_of(index)
            if maker.get("class") == "softmax_over_spatial":
                if maker.get("window_start") is not None:
                    self._layer.warn(_OLD_WINDOWS)
                x = arrange(x, sorted(x.axes, key=lambda a: (a != BATCH, a != x.time)))
        return x.batch_major() if enforce_batch_major else x

    def _definition_of(self, index: int) -> dict[str, Any]:
        site = self._layer.site
        found, _ = self._layer.walk.find(
            source_names(site.definition)[index], site.scope
        )
        return found.definition if isinstance(found, Site) else {}

    def _axes(self, x: Value, axis: Any) -> list[Axis]:
        return list(x.axes) if axis is None else find_axes(x, axis)

    def _expand_dims(self, x: Value, axis: Any) -> Value:
        if not -len(x.axes) - 1 <= WHOLE.check("axis", axis) <= len(x.axes):
            raise Mismatch(f"{x.shape} has no place {axis} for a new axis")
        one = self._new_axis(1, x.axes, "one")
        return insert(x, axis % (len(x.axes) + 1), one).but(marked=None)

    def _range(self, start: Any, limit: Any = None) -> Value:
        start, limit = (0, start) if limit is None else (start, limit)
        size = WHOLE.check("limit", limit) - WHOLE.check("start", start)
        axis = self._new_axis(size, self._ranges)
        self._ranges.append(axis)
        y = Value(call("range", axis.name), (axis,), dtype="int32")
        return self._binary("+" if start > 0 else "-", y, abs(start)) if start else y

    def _kept(self, x: Value, y: Value, axes: Sequence[Axis]) -> Value:
        for place in sorted(map(x.axes.index, axes)):
            y = self._expand_dims(y, place)
        return y
