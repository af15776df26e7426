"""The values of expressions that are known before the model runs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from codegen.diagnostics import Mistake, Position, did_you_mean, quoted_list
from codegen.dims import BATCH, UNKNOWN, Dim, TensorType
from codegen.ir.lazy import later
from codegen.ir.nodes import Node
from codegen.ir.report import Consequence, Report
from codegen.layers.elementwise import OPERATORS, built_in
from codegen.layers.kinds import AXIS, NEW_DIM, Invocation, Word
from codegen.layers.rule import Rule
from codegen.resolve.arithmetic import at, fold
from codegen.resolve.quoted_text import Texts, is_text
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

NodeFinder = Callable[[Expr], Node]
_OPTION_FUNCTIONS = "size dim_of sqrt log exp min max floor ceil".split()


@dataclass
class _Effort:
    """What all environments of a spec are evaluating, and have evaluated."""

    depth: int = 0
    terms: int = 0


class Evaluator(ABC):
    """Evaluates expressions over some params and dims, within the limits of one spec."""

    def __init__(self, report: Report, parent: Evaluator | None) -> None:
        self.report = report
        self._effort: _Effort = parent._effort if parent else _Effort()

    @abstractmethod
    def get(self, name: str) -> Any:
        """The value of a param or a dim, or None if there is none of that name."""

    @abstractmethod
    def entry_of_param(self, name: str) -> Entry | None: ...

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def defines(self, name: str) -> bool: ...

    @abstractmethod
    def texts_of_param(self, name: str) -> Texts: ...

    def evaluate_or_text(self, expr: Expr, find_node: NodeFinder | None) -> Any:
        """For a value that may be meant as text, like `"mel-scale"`.

        The mistake in such arithmetic waits in a `Word`, until a number is asked of it.
        """
        try:
            return self.evaluate(expr, find_node)
        except Mistake as mistake:
            if isinstance(mistake, Consequence) or not is_text(expr, self):
                raise
            return Word(expr.quoted or "", mistake)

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
            items = [self.evaluate_or_text(item, find_node) for item in expr.items]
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
        op = built_in(call.function)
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
            *(self.evaluate_or_text(e.value, find_node) for e in keywords.values()),
        )


class _UnknownName(Mistake):
    """Most such names are keywords and no mistake, so the hint is found only if read."""

    def __init__(self, name: Name, environment: Evaluator) -> None:
        super().__init__(f"unknown param or dim `{name}`", position=name.position)
        self._name, self._environment = name, environment

    @property
    def hint(self) -> str | None:
        return did_you_mean(str(self._name), self._environment.names())

    @hint.setter
    def hint(self, value: str | None) -> None:
        pass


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
    if isinstance(wanted, Word) and wanted.text == "dynamic":
        if len(x.dynamic_dims) != 1:
            raise Mistake(f"`dynamic` means the only dynamic dim, but this is {x}")
        return x.dynamic_dims[0]
    return rule.feature(x) if wanted is None else rule.find(x, AXIS.convert(wanted))
