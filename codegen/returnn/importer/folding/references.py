"""Finds and rewrites the names of layers in a spec that is plain data."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from codegen.diagnostics import Position, Source
from codegen.layers import CLASSES
from codegen.layers.kinds import TENSOR
from codegen.spec.expressions import parse_expression
from codegen.spec.syntax import Call, Expr, ListExpr, Name, Operation

Path = tuple[str, ...]
Layer = Any  # an expression, or a mapping
Network = dict[str, Layer]
# What a name stands for: the layer's result, its weights, or a dim that it makes.
Use = Literal["value", "weights", "dim"]

NETWORK_KEYS = ("network", "then", "else")
_SOURCE = Source("")


class Reference(NamedTuple):
    """A name that looks into a network.

    Attributes:
        outer: How many `base:` lead past that network.
        inner: How many lead to it, from the networks inside it.
    """

    path: Path
    use: Use
    prev: bool = False
    outer: int = 0
    inner: int = 0

    def __str__(self) -> str:
        bases = self.outer + self.inner
        return "prev:" * self.prev + "base:" * bases + ".".join(self.path)


Change = Callable[[Reference], Reference]


def inner_networks(layer: Layer) -> dict[str, Network]:
    keys = NETWORK_KEYS if isinstance(layer, Mapping) else ()
    return {key: layer[key] for key in keys if key in layer}


def layers_in(network: Network, prefix: Path = ()) -> Iterator[tuple[Path, Layer]]:
    """Each layer with its path, those of inner networks included."""
    for name, layer in network.items():
        yield (*prefix, name), layer
        for key, inner in inner_networks(layer).items():
            side = () if key == "network" else (key,)
            yield from layers_in(inner, (*prefix, name, *side))


def references(layer: Layer) -> list[Reference]:
    """What a layer reads of the network that it is in, and of those around that."""
    found: list[Reference] = []

    def note(reference: Reference) -> Reference:
        found.append(reference)
        return reference

    rewritten(layer, note)
    return found


def rewritten(
    layer: Layer, change: Change, hidden: tuple[Collection[str], ...] = ()
) -> Layer:
    """A copy with those references changed.

    `hidden` has the names of the networks in between, innermost first.
    """
    if not isinstance(layer, Mapping):
        return _rewritten_value(layer, "value", change, hidden)
    own = layer.get("inputs", ["data"] * ("from" in layer))
    arguments = own if layer.get("class") == "subnetwork" else ()
    result = {}
    for key, value in layer.items():
        if key in NETWORK_KEYS:
            inside = ({*value, *arguments}, *hidden)
            value = {name: rewritten(x, change, inside) for name, x in value.items()}
        elif key == "end" and "network" in layer:
            value = rewritten(value, change, (layer["network"], *hidden))
        elif key not in ("class", "description", "checkpoint_name"):
            use = _use_of(layer.get("class"), key)
            value = _rewritten_value(value, use, change, hidden)
        result[key] = value
    return result


def _use_of(class_name: Any, option: str) -> Use:
    if option in ("weights_of", "paths"):
        return "weights"
    options = CLASSES[class_name].options if class_name in CLASSES else {}
    is_tensor = option in options and options[option].kind is TENSOR
    return "value" if is_tensor or option in ("from", "initial") else "dim"


def _rewritten_value(
    value: Any, use: Use, change: Change, hidden: tuple[Collection[str], ...]
) -> Any:
    if isinstance(value, Mapping):
        return {k: _rewritten_value(x, use, change, hidden) for k, x in value.items()}
    if isinstance(value, list | tuple):
        return [_rewritten_value(item, use, change, hidden) for item in value]
    if not isinstance(value, str):
        return value
    pieces, done = [], 0
    for start, name, its_use in _names(value, use):
        if any(name.parts[0] in names for names in hidden[name.base :]):
            continue
        inner = min(name.base, len(hidden))
        old = Reference(name.parts, its_use, name.prev, name.base - inner, inner)
        pieces += [value[done:start], str(change(old))]
        done = start + len(str(old))
    return "".join(pieces) + value[done:]


@lru_cache(maxsize=20_000)
def _names(text: str, use: Use) -> tuple[tuple[int, Name, Use], ...]:
    """The names of layers in an expression, from left to right, with their offsets."""
    pending = [(parse_expression(text, lambda at: Position(_SOURCE, 1, at)), use)]
    found: dict[int, tuple[int, Name, Use]] = {}
    while pending:
        expr, use = pending.pop()
        if not isinstance(expr, Name):
            pending += _parts(expr, use)
        elif use != "dim" or len(expr.parts) > 1:
            found[expr.position.column] = expr.position.column, expr, use
    return tuple(found[start] for start in sorted(found))


def _parts(expr: Expr, use: Use) -> Iterator[tuple[Expr, Use]]:
    if isinstance(expr, Operation):
        yield from ((operand, use) for operand in expr.operands)
    elif isinstance(expr, ListExpr):
        yield from ((item, use) for item in expr.items)
    elif isinstance(expr, Call):
        if expr.function == "dim_of":
            use = "value"
        elif expr.function in CLASSES and CLASSES[expr.function].positional:
            use = "dim"
        yield from ((argument, use) for argument in expr.arguments)
        for key, entry in expr.keywords.items():
            yield entry.value, _use_of(expr.function, key)


class Move(NamedTuple):
    """One step of renaming.

    Attributes:
        paths: The new place of a layer, and so of all that is inside it.
        results: Shorter names for the values at some of those new places.
    """

    paths: Mapping[Path, Path]
    results: Mapping[Path, Path] = {}

    def path(self, old: Path) -> Path:
        for size in range(len(old), 0, -1):
            if old[:size] in self.paths:
                return self.paths[old[:size]] + old[size:]
        return old

    def reference(self, old: Reference) -> Reference:
        if old.outer:
            return old
        path = self.path(old.path)
        if old.use == "value" and not old.prev:
            path = self.results.get(path, path)
        return old._replace(path=path)

    def network(self, network: Network) -> Network:
        """The network with its references updated. Its layers keep their places."""
        return {name: rewritten(x, self.reference) for name, x in network.items()}

    def under(self, prefix: Path) -> Move:
        """The same step, seen from further out."""
        return Move(*({prefix + k: prefix + v for k, v in x.items()} for x in self))
