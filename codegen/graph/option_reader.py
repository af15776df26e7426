"""Gives nodes the values of their options."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from codegen.diagnostics import Mistake, quoted_list
from codegen.graph.arithmetic import Lazy
from codegen.graph.environment import Environment
from codegen.graph.nodes import Node, Path, Scope
from codegen.graph.options import read_option, require_early, unknown_option
from codegen.graph.report import Consequence
from codegen.layers import LayerClass
from codegen.layers.declaration import Option
from codegen.layers.kinds import Word, describe
from codegen.layers.structure import COMMON_OPTIONS
from codegen.layers.user_code import KEYWORDS
from codegen.spec.syntax import Call, Constant, Entry, Expr, MappingExpr, Name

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
        self._store(node, "value", partial(_number, expr, scope.environment))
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
        key = (op.name, node.scope.environment.likeness, *entries.values())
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
        if option.kind is KEYWORDS and isinstance(entry.value, MappingExpr):
            as_call = Call(entry.value.position, "dict", (), entry.value.entries)
            entry = replace(entry, value=as_call)
        return read_option(
            entry,
            option,
            scope.environment,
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
