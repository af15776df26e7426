"""The values of params and declared dims."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any

from codegen.diagnostics import Mistake, did_you_mean
from codegen.dims import BATCH, Dim
from codegen.dims.dim import dynamic_dim, static_dim
from codegen.ir.lazy import Lazy, force, later
from codegen.ir.nodes import Path, Scope
from codegen.ir.report import Consequence, Report
from codegen.layers.kinds import NEW_DIM, Word, describe
from codegen.resolve.arithmetic import at
from codegen.resolve.evaluation import Evaluator, NodeFinder
from codegen.resolve.quoted_text import Texts, texts_of
from codegen.resolve.sweep_record import Readings
from codegen.spec.syntax import (
    Constant,
    Entry,
    Expr,
    Name,
)

_FAILED = object()


class Environment(Evaluator):
    """The params and dims of the spec, or of one instance of a module.

    Each is evaluated when it is first used, so their order does not matter.
    """

    def __init__(
        self,
        params: Mapping[str, Entry],
        dims: Mapping[str, Entry],
        report: Report,
        readings: Readings,
        parent: Environment | None = None,
        path: Path = (),
    ) -> None:
        super().__init__(report, parent)
        self.params, self.dims, self.parent, self.path = params, dims, parent, path
        self.find_node: NodeFinder | None = None
        self.readings = readings
        self._in_progress: list[str] = []
        self.forget()

    def forget(self) -> None:
        """Drops all values, and those that an instance has set."""
        self._values: dict[str, Any] = {}
        self._texts: dict[str, Texts] = {}
        if not self.parent and "batch" not in self.params and "batch" not in self.dims:
            self._values["batch"] = BATCH
        vars(self).pop("likeness", None)

    def redefine(self, params: Mapping[str, Entry], dims: Mapping[str, Entry]) -> None:
        """Gives the spec's own params and dims other values."""
        self.params, self.dims, self._effort.terms = params, dims, 0
        self.forget()

    def without_names(self) -> Environment:
        """An empty one, whose work counts towards the same limits."""
        empty = Environment({}, {}, self.report, self.readings)
        empty._effort = self._effort
        return empty

    @cached_property
    def likeness(self) -> Hashable:
        """Equal for instances in which an option has one value. After `check_all`."""
        if not self.parent or self.dims:  # an instance's dims bear its path
            return self
        values = (
            (name, repr(value) if isinstance(value, int | float) else id(value))
            for name, value in self._values.items()
        )
        return *values, *self._texts.items()

    def override(self, entry: Entry, value: Any, texts: Texts) -> None:
        """Sets a module's param or dim to what an instance gives."""
        if entry.name in self.dims:
            value = self._declare(entry, value)
        elif texts is not None:
            self._texts[entry.name] = texts
        self._values[entry.name] = value

    def check_all(self) -> None:
        for name in sorted({*self.params, *self.dims}):
            self._own(name)
            if self.parent:
                self._check_clash(name, self.parent)

    def _check_clash(self, name: str, parent: Environment) -> None:
        """A module's param may hide a param of the spec, and its dim a dim."""
        entry = self.params.get(name) or self.dims[name]
        is_param = name in self.params
        rival = (parent.dims if is_param else parent.params).get(name)
        if rival:
            own, other = ("param", "dim") if is_param else ("dim", "param")
            mistake = Mistake(
                f"`{name}` is both a {own} of this module and a {other} of the spec",
                notes=(f"the {other} is at {rival.position}",),
                hint=f"rename it, or move it to the module's `{other}s`",
            )
            self.report.add(mistake, entry.position)

    def declared_dims(self) -> Iterator[Dim]:
        """Its own dims. Call it after inference, for which some may wait."""
        for name in self.dims:
            yield force(self._values[name])

    def waiting(self) -> list[Lazy]:
        """Its params and dims that have a value only after inference."""
        return [value for value in self._values.values() if isinstance(value, Lazy)]

    def entry_of_param(self, name: str) -> Entry | None:
        if name in self.params or name in self.dims or not self.parent:
            return self.params.get(name)
        return self.parent.entry_of_param(name)

    def names(self) -> list[str]:
        outer = self.parent.names() if self.parent else ["batch"]
        return [*self.params, *self.dims, *outer]

    def defines(self, name: str) -> bool:
        is_own = name in self.params or name in self.dims
        return is_own or (self.parent.defines(name) if self.parent else name == "batch")

    def texts_of_param(self, name: str) -> Texts:
        """Call it after the param's value has been asked for."""
        if self.parent and self._is_parents(name):
            return self.parent.texts_of_param(name)
        return self._texts.get(name)

    def _is_parents(self, name: str) -> bool:
        is_own = name in self.params or name in self.dims
        # `params: {drop: drop}` in a module means the spec's `drop`.
        return not is_own or self._in_progress[-1:] == [name]

    def get(self, name: str) -> Any:
        if self.readings.is_recording:
            return self.readings.take(partial(self.get, name))
        if self.parent and self._is_parents(name):
            return self.parent.get(name)
        is_own = name in self._values or name in self.params or name in self.dims
        value = self._own(name) if is_own else None
        if value is _FAILED:
            raise Consequence()
        return value

    def _own(self, name: str) -> Any:
        if name not in self._values:
            entry = self.params.get(name) or self.dims[name]
            if name in self._in_progress:
                cycle = [*self._in_progress[self._in_progress.index(name) :], name]
                raise Mistake(f"`{name}` is defined by itself: {' -> '.join(cycle)}")
            self._in_progress.append(name)
            try:
                self._values[name] = self._define(entry)
            except Mistake as mistake:
                self.report.add(mistake, entry.value.position)
                self._values[name] = _FAILED
            self._in_progress.pop()
        return self._values[name]

    def _define(self, entry: Entry) -> Any:
        if entry.name in self.params:
            if entry.name in self.dims or entry.name == "batch":
                message = f"`{entry.name}` is both a param and a dim"
                raise Mistake(message, position=entry.position)
            if entry.text == entry.name and not self.parent:
                return entry.name
            value = self.evaluate_or_text(entry.value, self.find_node)
            if (texts := texts_of(entry.value, self)) is not None:
                self._texts[entry.name] = texts
            return value
        if entry.name == "batch":
            raise Mistake("`batch` is predefined", position=entry.position)
        if entry.text != "dynamic":
            value = self.evaluate(entry.value, self.find_node)
            return self._declare(entry, value)
        if self.parent:
            raise Mistake(
                "a module cannot declare a dynamic dim: only inputs have lengths",
                hint="declare it in the spec's `dims`, or use `dim_of(x, axis=time)`",
            )
        return dynamic_dim(entry.name, BATCH, entry.position)

    def _declare(self, entry: Entry, value: Any) -> Any:
        return later(partial(at, entry.value.position, self._as_declared, entry), value)

    def _as_declared(self, entry: Entry, value: Any) -> Dim:
        path = ".".join((*self.path, entry.name))
        if isinstance(value, Word) and did_you_mean(value.text, ["dynamic"]):
            message = f"unknown dim `{value.text}`"
            raise Mistake(message, hint="did you mean `dynamic`?")
        if not self.parent and _means_any_size(value):
            raise Mistake(
                f"expected a size or `dynamic`, not {describe(value)}",
                hint="write a positive size, or `dynamic` for one length per batch entry",
            )
        dim = NEW_DIM.convert(value)
        if isinstance(dim, int):
            return static_dim(path, dim, entry.position)
        return dim.named(path, entry.position, path)


def environment_of(scope: Scope) -> Environment:
    assert isinstance(scope.environment, Environment)
    return scope.environment


def refuse_open_sizes(shape: Iterable[Expr], environment: Environment) -> None:
    """For an input's `shape: [batch, null, mel]`."""
    for size in shape:
        value = environment.evaluate(size) if isinstance(size, Constant | Name) else 1
        if _means_any_size(value):
            raise Mistake(
                f"expected a dim or a size, not {describe(value)}",
                hint="declare `time: dynamic` in `dims`, and write `time` here",
                position=size.position,
            )


def _means_any_size(value: Any) -> bool:
    """Whether it is how another framework writes an axis whose size varies."""
    if isinstance(value, Word):
        return value.text in ("None", "none", "?")
    return value is None or (type(value) is int and value == -1)
