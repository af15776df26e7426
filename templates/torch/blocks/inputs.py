"""Checks of what the caller passes in."""

import numpy
import torch
from torch import Tensor

from codegen.templates.torch.blocks.elementwise import saturate_cast
from codegen.templates.torch.blocks.factory import TensorFactory
from codegen.templates.torch.blocks.tracing import has_values


def check_all(valid: Tensor | bool, problem: str) -> None:
    if isinstance(valid, Tensor):
        valid = not has_values(valid) or bool(valid.all())
    if not valid:
        raise ValueError(problem)


def numeric_input(name: str, x: object, dtype: torch.dtype) -> Tensor:
    """`x` as a tensor in its own dtype, if that is of a kind that `dtype` can take."""
    if isinstance(x, Tensor):
        given = x
    else:
        try:
            array = numpy.asarray(x)
            given = torch.from_numpy(array.astype(array.dtype.newbyteorder("="), "C"))
        except (TypeError, ValueError, OverflowError) as error:
            problem = f"{name} is no tensor of {dtype_name(dtype)}: {error}"
            raise ValueError(problem) from error
    is_unfit_float = given.is_floating_point() and not dtype.is_floating_point
    # NumPy takes an empty list for floats.
    if given.is_complex() or (is_unfit_float and given.shape[-1:] != (0,)):
        found = dtype_name(given.dtype)
        raise ValueError(f"{name} must be {dtype_name(dtype)}, not {found}")
    return given


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def overflowing(x: Tensor, dtype: torch.dtype) -> Tensor | None:
    """Where `x` is beyond the range of `dtype`, or None if it cannot be."""
    if x.dtype == dtype or torch.bool in (x.dtype, dtype) or not has_values(x):
        return None
    if dtype.is_floating_point:
        return x.isfinite() & x.to(dtype).isinf() if x.is_floating_point() else None
    ends = torch.iinfo(dtype)
    if x.is_floating_point() or torch.iinfo(x.dtype).max <= ends.max:
        return None
    return (x.double() >= ends.max + 1.0) | (x.double() < ends.min)


class InputOverflow:
    """The `places` at which an input is too large for its dtype."""

    def __init__(
        self, problem: str, places: Tensor, dims: list[str], padded: set[str]
    ) -> None:
        self.problem = problem
        self.places = places
        self.dims = dims
        self.padded = padded  # the dims whose lengths are still to come

    def check_within(self, lens: Tensor, dim: str) -> None:
        """Once all padding is known, no such place may be real."""
        if dim not in self.padded:
            return
        self.padded.remove(dim)
        lens = lens.to(self.places.device)
        frames = torch.arange(self.places.shape[self.dims.index(dim)]).to(lens)
        along_dim = [-1 if other == dim else 1 for other in self.dims]
        along_batch = [-1 if other == "batch" else 1 for other in self.dims]
        self.places &= frames.reshape(along_dim) < lens.reshape(along_batch)
        if not self.padded:
            check_all(~self.places, self.problem)


class InputChecker:
    """Checks the inputs of one call against their dims, and moves them to the model."""

    def __init__(self, new: TensorFactory) -> None:
        self.device = new.device
        self.sizes: dict[str, int] = {}
        self.origins: dict[str, tuple[str, Tensor]] = {}  # the first with each dim
        # Padding may hold anything, so these have to wait for their inputs' lengths.
        self.overflows: list[InputOverflow] = []

    def __call__(
        self, name: str, x: object, dtype: torch.dtype, /, **dims: int | None
    ) -> Tensor:
        """`x` in `dtype`. `dims` has its sizes, with None for those that vary."""
        return self._checked(name, x, dtype, dims).to(self.device)

    def lengths(self, name: str, lens: object, dim: str) -> Tensor:
        return self._checked_lengths(name, lens, dim).to(self.device)

    def shared_lengths(self, dim: str, /, **candidates: object) -> Tensor:
        """The lengths of a dim that inputs share. One is enough; several must agree."""
        given = [name for name, value in candidates.items() if value is not None]
        if not given:
            raise ValueError(f"pass the lengths of {dim} as {' or '.join(candidates)}")
        lens = self._checked_lengths(given[0], candidates[given[0]], dim)
        for name in given[1:]:
            other = self._checked_lengths(name, candidates[name], dim)
            problem = f"{name} and {given[0]} disagree about the lengths of {dim}"
            if has_values(other):
                check_all(other.to(lens.device) == lens, problem)
        return lens.to(self.device)

    def _checked(
        self, name: str, x: object, dtype: torch.dtype, dims: dict[str, int | None]
    ) -> Tensor:
        given = numeric_input(name, x, dtype)
        if given.ndim != len(dims):
            shape = tuple(given.shape)
            raise ValueError(f"{name} must be [{', '.join(dims)}], not {shape}")
        for (dim, size), found in zip(dims.items(), given.shape, strict=True):
            origin, first = self.origins.setdefault(dim, (name, given))
            if found != self.sizes.setdefault(dim, size or found):
                wanted = size or f"as in {origin} {tuple(first.shape)}"
                shape = tuple(given.shape)
                raise ValueError(f"{name} {shape}: the size of {dim} must be {wanted}")

        places = overflowing(given, dtype)
        if places is not None and places.any():
            problem = f"{name} has a value that {dtype_name(dtype)} cannot hold"
            padded = {dim for dim, size in dims.items() if size is None} - {"batch"}
            if not padded:
                raise ValueError(problem)
            self.overflows.append(InputOverflow(problem, places, list(dims), padded))
        return given.to(dtype)

    def _checked_lengths(self, name: str, given: object, dim: str) -> Tensor:
        """Lengths are checked where they are: on the CPU, that waits for no device."""
        lens = self._checked(name, given, torch.int32, {"batch": None})
        problem = f"{name} must be between 0 and the padded size of {dim}"
        check_all((lens >= 0) & (lens <= self.sizes[dim]), problem)
        for overflow in self.overflows:
            overflow.check_within(lens, dim)
        return lens


def check_indices(name: str, x: Tensor, dim_name: str, size: int) -> Tensor:
    if has_values(x) and not ((x >= 0) & (x < size)).all():
        problem = f"{name} must hold indices into {dim_name}, from 0 to {size - 1}"
        raise ValueError(problem)
    return x


def check_max_steps(layer: str, limit: Tensor) -> Tensor:
    """A limit on the steps of a loop, rounded down to int32."""
    check_all(limit < 2**31, f"{layer}: max_steps must be a number below 2**31")
    return saturate_cast(limit, torch.int32)
