"""Random sequences for an entry, and the padded batches that hold them."""

import numpy as np

from tests.helpers.models import pad_batch

# What stands in for NaN in inputs that cannot hold one. As an index it is out of range.
GARBAGE = {"i": 10**6, "b": True}


class Batches:
    """`rows` has, for each sequence, its unpadded inputs by name."""

    def __init__(self, entry):
        self.entry = entry
        rng = np.random.default_rng(0)
        row_count = min(len(lengths) for lengths in entry.lengths.values())
        self.rows = [
            {name: self._draw(rng, x, row) for name, x in entry.inputs.items()}
            for row in range(row_count)
        ]

    def _draw(self, rng, input_, row):
        sizes = dict(self.entry.static_dims)
        sizes |= {dim: lengths[row] for dim, lengths in self.entry.lengths.items()}
        shape = [sizes[dim] for dim in input_.dims if dim != "batch"]
        if input_.values:
            values = input_.values(rng, shape)
        elif input_.sparse:
            values = rng.integers(sizes[input_.sparse], size=shape)
        elif input_.dtype == "bool":
            values = rng.random(shape) < 0.5
        elif input_.dtype == "int32":
            values = rng.integers(-4, 5, shape)
        else:
            values = rng.normal(size=shape)
        return np.asarray(values, "int32" if input_.sparse else input_.dtype)

    def emptied(self, row):
        """The row with length 0 in every dynamic dim."""
        return {
            name: x[tuple(slice(0 if d else None) for d in self._is_dynamic(name))]
            for name, x in row.items()
        }

    def arguments(self, rows, spare=0, fill=np.nan):
        """The model's keywords for these rows, with `spare` frames past the longest."""
        arguments = {}
        for name, input_ in self.entry.inputs.items():
            sequences = [row[name] for row in rows]
            dynamic = np.array(self._is_dynamic(name), bool)
            shapes = np.array([x.shape for x in sequences], np.int32)
            garbage = GARBAGE.get(sequences[0].dtype.kind, fill)
            batch = pad_batch(sequences, shapes.max(0) + spare * dynamic, garbage)
            arguments[name] = np.moveaxis(batch, 0, input_.dims.index("batch"))
            lens = shapes.T[dynamic]
            arguments.update(zip(lens_names(name, len(lens)), lens, strict=True))
        return arguments

    def without_rows(self, spare):
        """The model's keywords for batch size 0."""
        arguments = self.arguments([self.emptied(self.rows[0])], spare)
        return {
            name: np.delete(x, 0, self.batch_axis(name))
            for name, x in arguments.items()
        }

    def batch_axis(self, argument):
        input_ = self.entry.inputs.get(argument)
        return input_.dims.index("batch") if input_ else 0

    def static_shape(self, argument):
        input_ = self.entry.inputs.get(argument)
        dims = input_.dims if input_ else ["batch"]
        return [self.entry.static_dims.get(dim) for dim in dims]

    def _is_dynamic(self, name):
        dims = self.entry.inputs[name].dims
        return [dim in self.entry.lengths for dim in dims if dim != "batch"]


def lens_names(name, count):
    if count == 1:
        return [f"{name}_lens"]
    return [f"{name}_lens_{i}" for i in range(count)]
