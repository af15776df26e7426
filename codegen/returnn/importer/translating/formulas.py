"""The Python in `eval` strings and activations, as expressions. It is never run."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from codegen.returnn.importer.problems import Foreign, Mismatch, Unsupported
from codegen.returnn.importer.translating.common_options import (
    declared_type,
    in_declared_order,
)
from codegen.returnn.importer.translating.functions import Functions, invoke, tensor
from codegen.returnn.importer.translating.layer import Layer
from codegen.returnn.importer.translating.pairing import arrange, expand
from codegen.returnn.importer.translating.positional import PositionalFunctions
from codegen.returnn.importer.translating.snippets import parse_python
from codegen.returnn.importer.translating.tensors import Value

_OPERATORS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"},
    **{ast.FloorDiv: "//", ast.Mod: "%", ast.BitAnd: "and", ast.BitOr: "or"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<="},
    **{ast.Gt: ">", ast.GtE: ">="},
}
_MODULES = re.compile(r"((tf|tf_compat|tf_util|compat|v1|math|nn|numpy|np)\.)*")
_CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf}
_SETTING = re.compile(r"self\.network\.get_config\(\)\.(typed_value|int|float)")


def evaluate(
    layer: Layer, text: str, sources: Sequence[Value], names: Mapping[str, Any]
) -> Value:
    """The value of an `eval` string, in which `source(i)` is one of `sources`."""
    nodes = ast.walk(parse_python(text))
    called = {_plain_name(node.func) for node in nodes if isinstance(node, ast.Call)}
    if not called & {"expand_dims", "range"}:
        entries = dict(layer.entries)
        try:
            return _by_dims(layer, text, sources, names)
        except Mismatch:
            if "squeeze" not in called:
                raise
            layer.entries = entries
    functions = PositionalFunctions(layer, sources)
    return functions.checked(_Formula(functions, layer, names).result(text))


def reads_only_magnitudes(text: Any) -> bool:
    """Whether each `source(...)` in an `eval` string stands right inside an `abs`."""
    nodes = ast.walk(parse_python(text)) if isinstance(text, str) else ()
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    wrapped = [
        x for call in calls if _plain_name(call.func) == "abs" for x in call.args
    ]
    sources = [call for call in calls if _plain_name(call.func) == "source"]
    return bool(sources) and all(call in wrapped for call in sources)


def _by_dims(
    layer: Layer, text: str, sources: Sequence[Value], names: Mapping[str, Any]
) -> Value:
    aligned, axes = layer.pairing.align(sources)
    time = next((x.time for x in aligned if x.time in axes), None)
    frame = Value("", tuple(axes), time)
    axes = in_declared_order(frame, declared_type(layer)) or axes
    formula = _Formula(Functions(layer, frame.but(axes=tuple(axes))), layer, names)

    def source(
        index: int, auto_convert: bool = True, enforce_batch_major: bool = False
    ) -> Value:
        if not -len(aligned) <= index < len(aligned):
            raise Unsupported(f"it has no `source({index})`")
        x = aligned[index]
        layout = frame.but(axes=tuple(axes)) if auto_convert else x
        own = list((layout.batch_major() if enforce_batch_major else layout).axes)
        # TensorFlow pairs the last axes, whatever they are.
        if own != axes[len(axes) - len(own) :]:
            problem = (
                f"with `auto_convert` or `enforce_batch_major`, `source({index})` "
                "has its axes in another order than the result"
            )
            if len(sources) > 1:
                raise Unsupported(problem)
            layer.warn(
                f"{problem}; RETURNN mistakes one axis for another, and we do not"
            )
            formula.functions.frame = frame.but(axes=tuple(own))
        return x

    formula.functions.table["source"] = source
    result = formula.result(text)
    places = {axis: place for place, axis in enumerate(formula.functions.frame.axes)}
    for axis in formula.functions.kept:
        if axis not in result.axes:
            one = layer.new_axis(1, result.axes, "one")
            result, places[one] = expand(result, one), places[axis]
    return arrange(result, sorted(result.axes, key=lambda a: places.get(a, len(axes))))


def activate(
    layer: Layer, name: Any, x: Value, options: Mapping[str, Any] | None = None
) -> Value:
    """RETURNN's activations: a name, arithmetic such as `5*sigmoid`, or a formula.

    A softmax is over the last axis, unless `options` has another.
    """
    if name in (None, "", "none", "identity"):
        return x
    if not isinstance(name, str):
        raise Unsupported(f"`{name}` is no activation")
    formula = _Formula(Functions(layer, x), layer, {"x": x})
    if name in formula.functions.table:
        y = invoke(name, formula.functions.table[name], [x], options or {})
        return y.but(before=y.before and y.before._replace(is_activation=True))
    if options:
        raise Unsupported(f"the activation `{name}` takes no `opts`")
    if "(" not in name:
        # RETURNN takes the nothing before a sign for the input: `-relu` is `x - relu(x)`.
        name = re.sub(r"^\s*(?=[-+])", "identity", name)
        name = re.sub(r"\b[a-z_]\w*", r"tf.\g<0>(x)", name)
    return formula.result(name)


def step_limit(layer: Layer, text: str) -> Value:
    """The value of `max_seq_len`. Each row gets its own limit."""

    def max_len_from(name: str) -> Value:
        x = layer.read(name.removeprefix("base:"))
        length = x.apply("length", axis=x.unless_sequence(x.time_axis))
        return Value(length.text, x.batch_major().axes[:1], dtype="int32")

    formula = _Formula(Functions(layer, Value("")), layer, {})
    formula.functions.table["max_len_from"] = max_len_from
    return formula.result(text)


class _Formula:
    def __init__(
        self, functions: Functions, layer: Layer, names: Mapping[str, Any]
    ) -> None:
        self.functions, self._layer, self._names = functions, layer, names

    def result(self, text: str) -> Value:
        return tensor(self._value(parse_python(text)))

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name in self._names:
                return self._names[name]
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item) for item in items]
            case ast.Attribute(_, name) if _plain_name(node) == name:
                return _CONSTANTS.get(name, name)  # a dtype stays a text
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._value(operand)
            case ast.UnaryOp(ast.USub(), operand):
                x = self._value(operand)
                is_number = isinstance(x, int | float)
                return -x if is_number else self.functions.table["negative"](tensor(x))
            case ast.UnaryOp(ast.Invert(), operand):
                return self.functions.table["logical_not"](tensor(self._value(operand)))
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if (
                type(op) in _OPERATORS
            ):
                left, right = tensor(self._value(a)), tensor(self._value(b))
                return self.functions.pairing.operator(
                    left, _OPERATORS[type(op)], right
                )
            case ast.Call():
                return self._call(node)
        raise Foreign(f"`{ast.unparse(node)}` is Python that has no counterpart")

    def _call(self, node: ast.Call) -> Any:
        written, name = ast.unparse(node.func), _plain_name(node.func)
        is_setting = _SETTING.fullmatch(written)
        if name not in self.functions.table and name != "float" and not is_setting:
            raise Foreign(f"it calls `{written}`, which has no counterpart")
        arguments = [self._value(argument) for argument in node.args]
        keywords = {str(word.arg): self._value(word.value) for word in node.keywords}
        keywords.pop("name", None)
        if is_setting:
            return invoke(written, self._setting, arguments, keywords)
        if name == "float":
            return invoke(name, _float, arguments, keywords)
        if written in ("gelu", "tf_util.gelu"):  # RETURNN's own is the approximation
            keywords["approximate"] = True
        return invoke(name, self.functions.table[name], arguments, keywords)

    def _setting(self, name: str, default: Any = None, /) -> float:
        value = self._layer.walk.source.get(name)
        if not isinstance(value, int | float):
            raise Unsupported(
                f"the setting `{name}` is no known number: give it beside `network`"
            )
        return value


def _float(value: Any) -> float:
    try:
        return float(str(value))
    except ValueError:
        raise Unsupported(f"`{value}` is no number") from None


def _plain_name(node: ast.expr) -> str:
    """`tf.math.log` and `tf.log` are both `log`."""
    return _MODULES.sub("", ast.unparse(node), count=1)
