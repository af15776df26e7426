"""Writes values, dims and expressions of a graph much as a spec would."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

from codegen.dims import Dim, TensorType
from codegen.ir.lazy import force
from codegen.ir.nodes import COPY, PREV, STACK, Node, Path, Scope
from codegen.layers.elementwise import OPERATORS
from codegen.layers.initializers import INITIALIZER, SHORTHANDS, Initializer
from codegen.layers.kinds import Slot, Word
from codegen.layers.user_code import KEYWORDS
from codegen.views.layer_tree import is_argument, is_layer, without_layer_drop

SYMBOLS = {op: symbol for (symbol, _), op in OPERATORS.items()}
_LEVELS = ("or", "and", "not", "== != < <= > >=", "+ -", "* / // %", "negative", "**")
_PRECEDENCE = {s: level for level, row in enumerate(_LEVELS) for s in row.split()}
_SHORTHANDS = {INITIALIZER.convert(name): name for name in SHORTHANDS}
_MAX_DEPTH = 12
_INDEX = re.compile(r"(?<=\.)\d+(?=\.|$)")


def one_line(text: str) -> str:
    """Text from a spec or a file name, without anything that a terminal would obey."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def without_indices(path: str) -> str:
    """`encoder.*.norm` for `encoder.3.norm`."""
    return _INDEX.sub("*", path)


def value_text(value: Any, scope: Scope) -> str:
    """An option's value. It reads the same in each instance of a module."""
    value = force(value)
    if isinstance(value, Dim):
        return _dim_text(value, scope)
    if isinstance(value, Initializer):
        options = ", ".join(f"{k}={value_text(v, scope)}" for k, v in value.options)
        return _SHORTHANDS.get(value, value.name + f"({options})" * bool(options))
    if isinstance(value, tuple):
        items = [value_text(item, scope) for item in value]
        return items[0] if len(items) == 1 else f"[{', '.join(items)}]"
    if isinstance(value, Word | str):
        return one_line(value if isinstance(value, str) else value.text)
    return json.dumps(value)


def option_text(node: Node, name: str) -> str:
    assert node.op is not None
    value = force(node.given.get(name))
    kind = node.op.options[name].kind if name in node.op.options else None
    if kind and kind.variables and value:
        return _term_text(value, node)
    if kind is KEYWORDS and value:
        return mapping_text(value, node.scope)
    return value_text(value, node.scope)


def mapping_text(items: Iterable[tuple[str, Any]], scope: Scope) -> str:
    texts = (f"{key}: {value_text(value, scope)}" for key, value in items)
    return f"{{{', '.join(texts)}}}"


def _term_text(term: Any, node: Node, is_operand: bool = False) -> str:
    """An option that is an expression, from its tuples `(class name, operand, ...)`."""
    if isinstance(term, Slot):
        tensor, least = node.inputs[node.slots[term]], len(_LEVELS) * is_operand
        return Expressions(node.scope).operand(tensor, least=least)
    if not isinstance(term, tuple):
        return str(term)
    symbol = next((s for op, s in SYMBOLS.items() if op.name == term[0]), None)
    operands = [_term_text(x, node, symbol is not None) for x in term[1:]]
    if symbol is None:
        return f"{term[0]}({', '.join(operands)})"
    text = " ".join([*operands[:-1], symbol, operands[-1]])
    return f"({text})" if is_operand else text


def _dim_text(dim: Dim, scope: Scope) -> str:
    module = next((outer for outer in scope.outwards() if outer.module), None)
    name = str(dim).replace(f"{module.name}.", "") if module else str(dim)
    if dim.is_bare:
        return str(dim.size)
    return without_indices(name) + (f" ({dim.size})" if dim.is_static else "")


def dim_texts(dims: Iterable[Dim]) -> list[str]:
    """Short names for a tensor's dims: a static one that a layer made is its size."""
    return [_short_dim(dim) for dim in dims]


def _short_dim(dim: Dim) -> str:
    if dim.is_static:
        return str(dim.size) if dim.is_bare or not _is_declared(dim) else dim.describe()
    return without_indices(str(dim))


def _is_declared(dim: Dim) -> bool:
    """Whether the spec names it, as opposed to a layer or a module instance."""
    return dim.path.isidentifier()


def type_text(x: TensorType) -> str:
    dims = f"[{', '.join(dim_texts(x.dims))}]"
    return dims if x.is_float else f"{x.dtype} {dims}"


def path_from(node: Node, reader: Scope) -> Path:
    """A layer's path, less the index of each last instance that is read from outside.

    So a reader of `encoder` reads the same layer at any depth.
    """
    path, around = list(node.layer), set(reader.outwards())
    for scope in node.scope.outwards():
        if scope.kind == "repeat" and scope not in around:
            place = len(scope.path)
            if path[place : place + 1] == [str(len(scope.members) - 1)]:
                del path[place]
    return tuple(path)


def reference(node: Node, reader: Scope) -> str:
    """The name by which a layer of `reader` reads `node`."""
    path = list(path_from(node, reader))
    around = {scope.path for scope in reader.lexical.outwards()}
    while tuple(path[:-1]) not in around and path[-1] == "output":
        path.pop()
    start = max(n for n in range(len(path)) if tuple(path[:n]) in around)
    return ".".join(path[start:])


class Expressions:
    """Writes operations down to the layers that they read, as seen from `reader`."""

    def __init__(self, reader: Scope, with_options: bool = True) -> None:
        self._reader, self._with_options = reader, with_options

    def operand(self, node: Node, depth: int = 0, least: int = 0) -> str:
        """`least` is the lowest precedence that needs no parentheses here."""
        if node.type.constant is not None:
            return self._number(node.type.constant)
        node = without_layer_drop(node)
        if node.op is PREV and node.back:
            return f"prev:{self.operand(node.back, depth + 1)}"
        if node.op is STACK and not node.inputs[0].leaves:
            return reference(node.inputs[0], self._reader)
        if is_layer(node) or is_argument(node) or node.leaves:
            return reference(node, self._reader)
        return self.definition(node, depth + 1, least)

    def definition(self, node: Node, depth: int = 0, least: int = 0) -> str:
        if node.type.constant is not None:
            return self._number(node.type.constant)
        if depth > _MAX_DEPTH:
            return "..."
        if node.op is COPY:
            return self.operand(node.inputs[0], depth, least)
        if node.op not in SYMBOLS:
            return f"{node.class_name}({', '.join(self._arguments(node, depth))})"
        symbol = SYMBOLS[node.op]
        level = _PRECEDENCE.get(node.class_name, _PRECEDENCE[symbol])
        text = self.operand(node.inputs[-1], depth, level + 1)
        if len(node.inputs) == 2:
            is_chain = symbol not in ("**", *_LEVELS[3].split())
            left = self.operand(node.inputs[0], depth, level + (not is_chain))
            text = f"{left} {symbol} {text}"
        else:
            text = f"not {text}" if symbol == "not" else f"-{text}"
        return f"({text})" if level < least else text

    def _arguments(self, node: Node, depth: int) -> list[str]:
        texts = [self.operand(source, depth) for source in node.inputs]
        for name, index in node.slots.items():
            is_told = self._with_options and isinstance(name, Slot)  # by its option
            texts[index] = "" if is_told else f"{name}={texts[index]}"
        if self._with_options:
            texts += [f"{n}={option_text(node, n)}" for n in written_options(node)]
        return list(filter(None, texts))

    def _number(self, value: float) -> str:
        is_rounded = isinstance(value, float) and not self._with_options
        return f"{value:.4g}" if is_rounded else json.dumps(value)


def written_options(node: Node) -> list[str]:
    """The options, other than tensors, that the spec gives."""
    assert node.op is not None
    return [n for n in node.op.options if n in node.entries and n in node.given]


def class_text(node: Node) -> str:
    """What to call the class of a layer."""
    is_expression = node.op in SYMBOLS or node.op is COPY
    return (
        "eval" if is_expression or node.type.constant is not None else node.class_name
    )
