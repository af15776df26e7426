"""The values of options, params and declared dims."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from codegen.diagnostics import Mistake, Position, did_you_mean, quoted_list
from codegen.dims import BATCH, UNKNOWN, Dim, TensorType
from codegen.dims.dim import dynamic_dim, static_dim
from codegen.graph.arithmetic import Lazy, at, fold, force, later
from codegen.graph.nodes import Node, Path
from codegen.graph.readings import Readings
from codegen.graph.report import Consequence, Report
from codegen.layers import CLASSES
from codegen.layers.elementwise import OPERATORS, SYNONYMS
from codegen.layers.kinds import AXIS, NEW_DIM, Invocation, Word, describe
from codegen.layers.rule import Rule
from codegen.spec import limits
from codegen.spec.syntax import (
    Call,
    Constant,
    Entry,
    Expr,
    ListExpr,
    MappingExpr,
    Name,
    Operation,
    Unparsed,
)

__all__ = [
    "Environment",
    "Lazy",
    "NodeFinder",
    "as_mistake",
    "at",
    "fold",
    "force",
    "later",
]

NodeFinder = Callable[[Expr], Node]
_FAILED = object()
_OPTION_FUNCTIONS = "size dim_of sqrt log exp min max floor ceil".split()


@dataclass
class _Effort:
    """What all environments of a spec are evaluating, and have evaluated."""

    depth: int = 0
    terms: int = 0


class Environment:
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
        self.params, self.dims, self.parent, self.path = params, dims, parent, path
        self.find_node: NodeFinder | None = None
        self.report, self.readings = report, readings
        self._effort: _Effort = parent._effort if parent else _Effort()
        self._in_progress: list[str] = []
        self.forget()

    def forget(self) -> None:
        """Drops all values, and those that an instance has set."""
        self._values: dict[str, Any] = {}
        if not self.parent and "batch" not in self.params and "batch" not in self.dims:
            self._values["batch"] = BATCH
        vars(self).pop("likeness", None)

    def redefine(self, params: Mapping[str, Entry], dims: Mapping[str, Entry]) -> None:
        """Gives the spec's own params and dims other values."""
        self.params, self.dims, self._effort.terms = params, dims, 0
        self.forget()

    @cached_property
    def likeness(self) -> Hashable:
        """Equal for instances in which an option has one value. After `check_all`."""
        if not self.parent or self.dims:  # an instance's dims bear its path
            return self
        return tuple(
            (name, repr(value) if isinstance(value, int | float) else id(value))
            for name, value in self._values.items()
        )

    def override(self, entry: Entry, value: Any) -> None:
        """Sets a module's param or dim to what an instance gives."""
        if entry.name in self.dims:
            value = self._declare(entry, value)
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

    def get(self, name: str) -> Any:
        """The value of a param or a dim, or None if there is none of that name."""
        if self.readings.is_recording:
            return self.readings.take(partial(self.get, name))
        is_own = name in self._values or name in self.params or name in self.dims
        # `params: {drop: drop}` in a module means the spec's `drop`.
        if self.parent and (not is_own or self._in_progress[-1:] == [name]):
            return self.parent.get(name)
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
            return self.evaluate(entry.value, self.find_node)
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
                hint=f"write `{entry.name}: dynamic` for one length per batch entry",
            )
        dim = NEW_DIM.convert(value)
        if isinstance(dim, int):
            return static_dim(path, dim, entry.position)
        return dim.named(path, entry.position, path)

    def evaluate(self, expr: Expr, find_node: NodeFinder | None = None) -> Any:
        """A number, text, dim, list, `Word`, `Invocation` or `Lazy`."""
        effort = self._effort
        effort.terms += 1
        if effort.terms > limits.MAX_EVALUATED_TERMS:
            message = f"the options are past the limit of {limits.MAX_EVALUATED_TERMS:,} terms in all"
            self.report.stop(Mistake(message), expr.position)
        if effort.depth >= limits.MAX_EVALUATION_DEPTH:
            message = (
                "params and dims are defined by one another past the limit of "
                f"{limits.MAX_EVALUATION_DEPTH} levels"
            )
            self.report.stop(Mistake(message), expr.position)
        effort.depth += 1
        try:
            return self._evaluate(expr, find_node)
        finally:
            effort.depth -= 1

    def _evaluate(self, expr: Expr, find_node: NodeFinder | None) -> Any:
        if isinstance(expr, Constant):
            return expr.value
        if isinstance(expr, Name):
            return self._name(expr)
        if isinstance(expr, Operation):
            return self._operation(expr, find_node)
        if isinstance(expr, ListExpr):
            items = [self.evaluate(item, find_node) for item in expr.items]
            return later(partial(at, expr.position, self._list), *items)
        if isinstance(expr, Call):
            return self._call(expr, find_node)
        if isinstance(expr, MappingExpr) and "class" in expr.entries:
            options = dict(expr.entries)
            return self._invocation(options.pop("class").text or "", options, find_node)
        if isinstance(expr, Unparsed):
            return Word(expr.text, as_mistake(expr))
        raise Mistake(
            "expected a number, a text, a dim or a list, not a mapping",
            position=expr.position,
        )

    def _list(self, *items: Any) -> tuple[Any, ...]:
        """Lists that hold one another twice grow as fast as a power."""
        level, count = [items], 0
        for _ in range(limits.MAX_NESTING):
            count += sum(map(len, level))
            if count > limits.MAX_LIST_ITEMS:
                break
            level = [x for inner in level for x in inner if isinstance(x, tuple)]
            if not level:
                self._effort.terms += count - len(items)
                return items
        raise Mistake(
            f"this list is past the limit of {limits.MAX_LIST_ITEMS:,} items "
            f"and {limits.MAX_NESTING} levels"
        )

    def _name(self, name: Name) -> Any:
        text = str(name)
        value = at(name.position, self.get, text)
        if value is not None or self.entry_of_param(text):
            return value
        return Word(text, _UnknownName(name, self))

    def _operation(self, expr: Operation, find_node: NodeFinder | None) -> Any:
        # A long sum leans to the left, so walk down that side without recursion.
        spine = [expr]
        while isinstance(spine[-1].operands[0], Operation):
            spine.append(spine[-1].operands[0])
        value = self.evaluate(spine[-1].operands[0], find_node)
        for link in reversed(spine):
            op = OPERATORS[link.operator, len(link.operands)]
            others = [
                self.evaluate(operand, find_node) for operand in link.operands[1:]
            ]
            value = later(partial(at, link.position, fold, op), value, *others)
        return value

    def _call(self, call: Call, find_node: NodeFinder | None) -> Any:
        located = partial(at, call.position)
        if call.function == "dim_of":
            if not find_node:
                raise Mistake(
                    "`dim_of` cannot stand here: this is settled before any layer's dims",
                    hint="use it in a layer's option, or in a module's `dims`",
                    position=call.position,
                )
            if len(call.arguments) != 1 or call.keywords.keys() - {"axis"}:
                message = "`dim_of` takes a layer and an optional `axis`"
                hint = "write `dim_of(x, axis=time)`"
                raise Mistake(message, hint=hint, position=call.position)
            axis = call.keywords.get("axis")
            wanted = self.evaluate(axis.value, find_node) if axis else None
            node = find_node(call.arguments[0])
            return later(partial(located, _dim_of, call.position), node, wanted)
        if not call.arguments:
            return self._invocation(call.function, call.keywords, find_node)
        values = [self.evaluate(argument, find_node) for argument in call.arguments]
        if call.function == "size" and len(values) == 1 and not call.keywords:
            return later(partial(located, _size), *values)
        op = CLASSES.get(SYNONYMS.get(call.function, call.function))
        if op and op.fold and op.arity == len(values) and not call.keywords:
            return later(partial(located, fold, op), *values)
        raise Mistake(
            f"this call of `{call.function}` has no value before the model runs",
            hint=f"an option may call {quoted_list(_OPTION_FUNCTIONS)}; an initialiser takes "
            "its options by name",
            position=call.position,
        )

    def _invocation(
        self, function: str, keywords: Mapping[str, Entry], find_node: NodeFinder | None
    ) -> Any:
        return later(
            lambda *values: Invocation(
                function, dict(zip(keywords, values, strict=True))
            ),
            *(self.evaluate(entry.value, find_node) for entry in keywords.values()),
        )


class _UnknownName(Mistake):
    """Most such names are keywords and no mistake, so the hint is found only if read."""

    def __init__(self, name: Name, environment: Environment) -> None:
        super().__init__(f"unknown param or dim `{name}`", position=name.position)
        self._name, self._environment = name, environment

    @property
    def hint(self) -> str | None:
        return did_you_mean(str(self._name), self._environment.names())

    @hint.setter
    def hint(self, value: str | None) -> None:
        pass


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


def as_mistake(expr: Unparsed) -> Mistake:
    problem = expr.problem
    return Mistake(problem.message, hint=problem.hint, position=problem.position)


def _size(value: Any) -> int:
    dim = NEW_DIM.convert(value)
    return dim if isinstance(dim, int) else dim.static_size


def _dim_of(position: Position, x: TensorType, wanted: Any) -> Dim:
    if UNKNOWN in x.dims and (wanted is None or wanted not in x.dims):
        return UNKNOWN
    rule = Rule([x], {}, {}, "", 0, position)
    if wanted == BATCH and x.batch:
        return x.batch
    return rule.feature(x) if wanted is None else rule.find(x, AXIS.convert(wanted))
