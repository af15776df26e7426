"""Reads the options of a layer, each once, against its class's declaration."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

from codegen.diagnostics import Mistake, quoted_list
from codegen.dims import Dim
from codegen.ir.lazy import Lazy, later
from codegen.ir.nodes import Node, Path, Scope, holder_of
from codegen.ir.report import Consequence
from codegen.layers import LayerClass
from codegen.layers.declaration import Option
from codegen.layers.elementwise import OPERATORS, built_in
from codegen.layers.kinds import TEXT, Word, describe
from codegen.layers.structure import COMMON_OPTIONS
from codegen.resolve.arithmetic import at, fold
from codegen.resolve.environment import Environment, environment_of
from codegen.resolve.evaluation import NodeFinder
from codegen.resolve.foreign_names import option_hint
from codegen.resolve.formula_inputs import MAX_FORMULA_DEPTH, TensorPart
from codegen.resolve.quoted_text import texts_of, with_texts
from codegen.spec.syntax import (
    Call,
    Constant,
    Entry,
    Expr,
    LayerSpec,
    MappingExpr,
    Name,
    Operation,
)

Values = dict[str, Any]


class _Wiring(NamedTuple):
    """What a layer's options add to the graph."""

    activation: str | None
    needs: list[Node]


class OptionReader:
    """Each method is one step of the `Readings`, and fills the node's `given` in place."""

    def __init__(
        self, root: Environment, node_for: Callable[[Expr, Scope, Path], Node]
    ) -> None:
        self._take, self._report = root.readings.take, root.report
        self._node_for = node_for
        # Like instances of a module read their options once.
        self._known: dict[Hashable, tuple[Values, _Wiring]] = {}
        self._take(self._known.clear)

    def read_all(
        self, node: Node, op: LayerClass, entries: Mapping[str, Entry]
    ) -> str | None:
        """Reads a layer's options. Gives its `activation`, which is another node's class."""
        node.entries, node.given = entries, {}
        if op.value_options.isdisjoint(entries):  # no param can change them
            return self._fill(node.given, node, op, entries).activation
        wiring = self._take(partial(self._fill, node.given, node, op, entries))
        node.needs += wiring.needs
        return wiring.activation

    def read_one(self, node: Node, entry: Entry, option: Option, scope: Scope) -> None:
        self._store(node, entry.name, partial(self._value, node, entry, option, scope))

    def read_number(self, node: Node, expr: Name | Constant, scope: Scope) -> None:
        self._store(node, "value", partial(_number, expr, environment_of(scope)))
        node.entries = {"value": Entry("value", expr.position, expr)}

    def _store(self, node: Node, name: str, read: Callable[[], Any]) -> None:
        given = node.given

        def step() -> tuple[Node, ...]:
            value = given[name] = _kept(given.get(name), read())
            return value.nodes if isinstance(value, Lazy) else ()

        node.needs += self._take(step)

    def _fill(
        self, given: Values, node: Node, op: LayerClass, entries: Mapping[str, Entry]
    ) -> _Wiring:
        key = (op.name, environment_of(node.scope).likeness, *entries.values())
        known = self._known.get(key)
        if known is None:
            values = self._values(node, op, entries)
            for name, earlier in given.items():
                values[name] = _kept(earlier, values[name])
            lazy = [value for value in values.values() if isinstance(value, Lazy)]
            needs = [need for value in lazy for need in value.nodes]
            known = values, _Wiring(values.pop("activation", None), needs)
            if not needs:  # `dim_of(x)` means this instance's `x`
                self._known[key] = known
        given.update(known[0])
        return known[1]

    def _values(
        self, node: Node, op: LayerClass, entries: Mapping[str, Entry]
    ) -> Values:
        values, scope, is_sound = dict(op.defaults), node.scope.lexical, True
        for name, entry in entries.items():
            try:
                if name in op.value_options:
                    values[name] = self._value(node, entry, op.options[name], scope)
                    if name == "activation":
                        require_early(values[name], entry)
                elif name not in op.options and name not in COMMON_OPTIONS:
                    raise unknown_option(entry, op.name, op.options)
            except Mistake as mistake:
                self._report.add(mistake, entry.value.position, node.scope)
                is_sound = False
        missing = [name for name in op.required if name not in entries]
        # A misspelt option is usually the missing one.
        if missing and all(
            name in op.options or name in COMMON_OPTIONS for name in entries
        ):
            hint = f"`{missing[0]}`: {op.options[missing[0]].doc}"
            raise Mistake(f"`{op.name}` needs {quoted_list(missing)}", hint=hint)
        if not is_sound:
            raise Consequence()
        return values

    def _value(self, node: Node, entry: Entry, option: Option, scope: Scope) -> Any:
        return read_option(
            entry,
            option,
            environment_of(scope),
            lambda expr: self._node_for(expr, scope, node.layer),
        )


def _kept(earlier: object, value: Any) -> Any:
    """Pass 2 knows values by identity, so one that a sweep leaves alone stays that object."""
    is_same = earlier is value or (earlier == value and repr(earlier) == repr(value))
    return earlier if is_same else value


def _number(expr: Name | Constant, environment: Environment) -> int | float | Lazy:
    value = environment.evaluate(expr)
    if isinstance(value, Word) and isinstance(expr, Name):
        raise _param_as_layer(str(expr), value.text) if value.is_name else value.mistake
    if not isinstance(value, int | float | Lazy):
        raise Mistake(f"expected a layer or a number, not {describe(value)}")
    return value


def _param_as_layer(param: str, text: str) -> Mistake:
    repeat, _, index = text.rpartition(".")
    hint = "name the layer itself here"
    if repeat and index.isdecimal():
        hint = f"set `{param}: {index}`, and write `{repeat}.{param}` here"
    message = f"the param `{param}` holds `{text}`, but a param cannot name a layer"
    return Mistake(message, hint=hint)


def common_option(layer: LayerSpec, option: str, scope: Scope) -> Any:
    entry, declared = layer.options.get(option), COMMON_OPTIONS[option]
    if entry is None:
        return declared.default
    return require_early(
        read_option(entry, declared, environment_of(scope), None), entry
    )


def tuning_option(member: Node | Scope, option: str) -> Any:
    """One of `TUNING_OPTIONS`, unless the layer's module has that name itself."""
    holder = holder_of(member)
    instance = member
    if isinstance(member, Scope) and member.kind == "repeat":
        instance = member.members["0"]
    module = instance.module if isinstance(instance, Scope) else None
    is_modules = module and (option in module.params or option in module.dims)
    is_broken = isinstance(instance, Node) and instance.op is None
    if member.spec is None or holder is None or is_modules or is_broken:
        return COMMON_OPTIONS[option].default
    return common_option(member.spec, option, holder.lexical)


def read_option(
    entry: Entry, option: Option, environment: Environment, find_node: NodeFinder | None
) -> Any:
    """The option's value in its normal form, or a `Lazy` that will give it."""
    expr, kind = entry.value, option.kind
    if kind.takes_mapping and isinstance(expr, MappingExpr):
        expr = Call(expr.position, "dict", (), expr.entries)
    word = str(expr) if isinstance(expr, Name) else None
    value: Any
    if word is not None and word in kind.keywords:
        value = word
    elif kind.variables and not _is_null(entry):
        value = _formula(expr, kind.variables, environment, depth=0)
    elif kind is TEXT and entry.text is not None and not _is_null(entry):
        is_param = word is not None and environment.entry_of_param(word)
        value = _with_texts(expr, environment, None) if is_param else entry.text
    elif kind.takes_text:
        value = _with_texts(expr, environment, find_node)
    else:
        value = environment.evaluate(expr, find_node)
    if value is None and option.default is None:
        return None
    return later(partial(at, expr.position, kind.convert), value)


def _with_texts(expr: Expr, environment: Environment, find: NodeFinder | None) -> Any:
    value = environment.evaluate(expr, find)
    if value is None and expr.quoted:  # `"null"` leaves an option unset, as `null` does
        return None
    return later(with_texts, value, texts_of(expr, environment))


def require_early(value: Any, entry: Entry) -> Any:
    """The value of an option that shapes the graph, and so cannot wait for inference."""
    if isinstance(value, Lazy):
        message = f"`{entry.name}` cannot depend on `dim_of`"
        raise Mistake(message, position=entry.value.position)
    return value


def _formula(
    expr: Expr, variables: tuple[str, ...], environment: Environment, depth: int
) -> Any:
    """An expression over `variables`, as nested tuples `(class name, operand, ...)`."""
    if isinstance(expr, Name) and str(expr) in variables:
        return str(expr)
    if isinstance(expr, TensorPart):
        return expr.slot
    if depth > MAX_FORMULA_DEPTH:
        message = (
            f"this expression is nested past the limit of {MAX_FORMULA_DEPTH} levels"
        )
        raise Mistake(message, position=expr.position)
    op: LayerClass | None = None
    operands: tuple[Expr, ...] = ()
    if isinstance(expr, Operation):
        op, operands = OPERATORS[expr.operator, len(expr.operands)], expr.operands
    elif isinstance(expr, Call) and not expr.keywords and expr.function != "size":
        op, operands = built_in(expr.function), expr.arguments
    if op is None or op.arity != len(operands):
        value = environment.evaluate(expr)
        if isinstance(value, Word):
            value.mistake.notes = (
                f"it may use {quoted_list(variables)}, params and layers",
            )
            raise value.mistake
        if not isinstance(value, int | float | Dim):
            raise Mistake(
                f"expected a number, not {describe(value)}", position=expr.position
            )
        return value.static_size if isinstance(value, Dim) else value
    parts = [
        _formula(operand, variables, environment, depth + 1) for operand in operands
    ]
    if op.fold and all(isinstance(part, int | float) for part in parts):
        return at(expr.position, fold, op, *parts)
    return (op.name, *parts)


def _is_null(entry: Entry) -> bool:
    return isinstance(entry.value, Constant) and entry.value.value is None


def unknown_option(entry: Entry, owner: str, known: Iterable[str]) -> Mistake:
    known = sorted(known)
    hint = option_hint(entry.name, owner, known)
    return Mistake(
        f"`{owner}` has no option `{entry.name}`",
        hint=hint or (f"its options are {quoted_list(known)}" if known else None),
        position=entry.position,
    )
