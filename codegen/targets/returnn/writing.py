"""Writes nets as Python, with one function for the instances of a module.

Each instance is first written on its own, with a hole for each number, each path and
each dim from outside. Instances whose texts agree around the holes share a function,
and the holes in which they differ become its parameters.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from codegen.dims import Dim
from codegen.dims.dim import identifier
from codegen.graph.nodes import Path
from codegen.graph.order import post_order
from codegen.targets.python.code import literal
from codegen.targets.python.names import Names
from codegen.targets.returnn.net import (
    Call,
    Code,
    Layer,
    Net,
    PathOf,
    Previous,
    all_nets,
    reference,
    walk,
)
from codegen.targets.returnn.tags import Tags

# The options whose texts may differ between the instances of one function.
_VARIABLE_TEXTS = ("activation", "eval", "name_scope", "mode")
_OF_SUBNETWORKS = ("class", "from", "concat_sources", "subnetwork")


@dataclass(frozen=True)
class Hole:
    value: Any
    wish: str

    @property
    def key(self) -> object:
        """Tells apart what `==` would not: 1 and 1.0, or two names of one dim."""
        return self.value.path if isinstance(self.value, Dim) else repr(self.value)


Pieces = Iterator[str | Hole]


@dataclass
class Function:
    name: str
    parameters: list[str]
    description: str
    statements: list[str]


class Writer:
    """`extra` is what the file needs besides the layers of `root`."""

    def __init__(self, root: Net, tags: Tags, names: Names, extra: list[Any]) -> None:
        self.root, self.tags, self.names = root, tags, names
        self.functions: list[Function] = []
        self._calls: dict[Net, Call] = {}
        nets = all_nets(root)
        self._instances = {net.scope.path: net for net in nets if net.scope.module}
        self._dims: dict[Net, dict[str, Dim]] = defaultdict(dict)
        self._place_dims(nets, extra)
        self._write_functions()

    def text(self, value: Any, key: str = "") -> str:
        """A value at the top level of the file."""
        return _filled(self._value(value, self.root, key))

    def entries(self, layers: Iterable[Layer]) -> str:
        return _filled(self._entries(layers, self.root))

    def global_dims(self) -> list[str]:
        return [
            f"{dim.identifier} = {self.text(self.tags.definition(dim))}"
            for dim in self._own_dims(self.root)
        ]

    def _function_of(self, net: Net) -> Net:
        """The instance whose function has the text of a net, or the root."""
        return next(n for n in net.outwards() if n.scope.module or n.parent is None)

    def _maker(self, dim: Dim) -> Net:
        path = tuple(dim.path.split("."))
        prefixes = (path[:length] for length in range(len(path) - 1, 0, -1))
        return next(
            (self._instances[p] for p in prefixes if p in self._instances), self.root
        )

    def _place_dims(self, nets: list[Net], extra: list[Any]) -> None:
        """Settles which function defines each dim: the innermost that all users are in."""
        uses = [(value, self.root) for value in walk(extra)]
        for net in nets:
            values = walk([(layer.options, layer.block) for layer in net.layers])
            uses += [(value, self._function_of(net)) for value in values]
        homes: dict[str, Net] = {}
        for dim, user in uses:  # it grows
            if not isinstance(dim, Dim) or dim.kind == "batch":
                continue
            if dim.path:
                user = self._common(homes.get(dim.path) or self._maker(dim), user)
                if self.tags.is_original(dim):
                    self._dims[homes.get(dim.path, user)].pop(dim.path, None)
                    homes[dim.path] = user
                elif dim.path in self._dims[user]:
                    continue
                self._dims[user][dim.path] = dim
            uses += [(value, user) for value in walk(self.tags.arithmetic(dim))]

    def _common(self, one: Net, other: Net) -> Net:
        around = list(one.outwards())
        return self._function_of(next(n for n in other.outwards() if n in around))

    def _own_dims(self, function: Net) -> list[Dim]:
        """The dims that a function defines, each after those that it follows from."""
        own = self._dims[function]

        def before(path: str) -> list[str]:
            parents = walk(self.tags.arithmetic(own[path]))
            return [d.path for d in parents if isinstance(d, Dim) and d.path in own]

        # Those that the spec declares come first, and those with sizes last among them.
        order = sorted(
            own, key=lambda p: (1,) if "." in p else (0, own[p].is_static, p)
        )
        return [own[path] for path in post_order(order, before)]

    def _write_functions(self) -> None:
        by_module: dict[str, list[Net]] = defaultdict(list)
        inside: dict[str, list[str]] = defaultdict(list)
        for net in self._instances.values():
            assert net.scope.module and net.parent
            by_module[net.scope.module.name].append(net)
            outer = self._function_of(net.parent).scope.module
            if outer is not None:
                inside[outer.name].append(net.scope.module.name)
        for module in post_order(list(by_module), inside.__getitem__):
            alike: dict[object, dict[Net, list[str | Hole]]] = defaultdict(dict)
            for net in by_module[module]:
                pieces = list(self._body(net))
                skeleton = tuple(p if isinstance(p, str) else None for p in pieces)
                alike[skeleton][net] = pieces
            for bodies in alike.values():
                self._write_function(module, bodies)

    def _body(self, net: Net) -> Pieces:
        for dim in self._own_dims(net):
            yield f"{_relative_name(dim, net)} = "
            yield from self._value(self.tags.definition(dim), net, "size")
            yield "\0"
        yield "return "
        yield from self._entries(net.layers, net)

    def _write_function(self, module: str, bodies: dict[Net, list[str | Hole]]) -> None:
        first = next(iter(bodies))
        own = {_relative_name(dim, first) for dim in self._own_dims(first)}
        local = Names(own, {dim.identifier for dim in self._dims[self.root].values()})
        parameters: dict[tuple[object, ...], str] = {}
        arguments: dict[Net, dict[str, Any]] = {net: {} for net in bodies}
        text = []
        for column in zip(*bodies.values(), strict=True):
            holes = [piece for piece in column if isinstance(piece, Hole)]
            if not holes:
                text.append(str(column[0]))
                continue
            keys = tuple(hole.key for hole in holes)
            if len(set(keys)) == 1 and self._is_global(holes[0].value, bodies):
                name = _literal(holes[0].value)
                if name not in own:
                    text.append(name)
                    continue
            if keys not in parameters:
                parameters[keys] = local.take(holes[0].wish)
                for net, hole in zip(bodies, holes, strict=True):
                    arguments[net][parameters[keys]] = hole.value
            text.append("" if holes[0].wish == "path" else parameters[keys])
        place = first.scope.path[0]
        name = self.names.take(f"{module}_net", f"{module}_in_{place}_net")
        for net, given in arguments.items():
            path = (given.pop("path"),) if "path" in given else ()
            self._calls[net] = Call(name, path, given)
        ordered = sorted(parameters.values(), key=lambda name: name != "path")
        assert first.scope.module is not None
        description = first.scope.module.description
        statements = "".join(text).split("\0")
        self.functions.append(Function(name, ordered, description, statements))

    def _is_global(self, value: Any, instances: Iterable[Net]) -> bool:
        if not isinstance(value, Dim):
            return not isinstance(value, PathOf)
        between = (n for net in instances for n in net.outwards() if n.parent)
        return not any(value.path in self._dims.get(net, ()) for net in between)

    def _entries(self, layers: Iterable[Layer], net: Net) -> Pieces:
        yield "{\n"
        for layer in layers:
            if layer.comment:
                yield f"# {layer.comment}\n"
            yield f"{literal(layer.name)}: "
            yield from self._layer(layer)
            yield ",\n"
        yield "}"

    def _layer(self, layer: Layer) -> Pieces:
        options, block = layer.options, layer.block
        inner = options.get("subnetwork")
        if isinstance(inner, Net) and inner.is_chain:
            block = Call("chain_layer", (options["from"], self._instances_of(inner)))
            options = {k: v for k, v in options.items() if k not in _OF_SUBNETWORKS}
        if block is not None and not options:
            yield from self._value(block, layer.net, "")
            return
        items = [Code("**{}", (block,))] if block else []
        yield "{"
        yield from self._joined(items, layer.net, "")
        nets_last = sorted(options.items(), key=lambda item: isinstance(item[1], Net))
        for place, (key, value) in enumerate(nets_last):
            yield ", " * bool(place or block) + f"{literal(key)}: "
            yield from self._value(value, layer.net, key)
        yield "}"

    def _instances_of(self, chain: Net) -> Code:
        """The list of a `repeat`'s nets, with a comprehension for each run of like ones."""
        calls = [self._calls[x.options["subnetwork"]] for x in chain.layers[:-1]]

        def likeness(call: Call) -> object:
            keys = [Hole(value, "").key for value in call.keywords.values()]
            return call.function, keys

        runs, start = [], 0
        for _, group in itertools.groupby(calls, likeness):
            call, *others = group
            stop = start + 1 + len(others)
            if others:
                path = (PathOf((*chain.scope.path, "{i}")),) if call.arguments else ()
                each = Call(call.function, path, call.keywords)
                bounds = (start, stop) if start else (stop,)
                loop = f"[{{}} for {'i' if path else '_'} in {{}}]"
                runs.append(Code(loop, (each, Call("range", bounds))))
            else:
                runs.append(Code("[{}]", (call,)))
            start = stop
        return Code(" + ".join(["{}"] * len(runs)), tuple(runs))

    def _joined(self, values: Iterable[Any], net: Net, key: str) -> Pieces:
        for place, value in enumerate(values):
            yield ", " * bool(place)
            yield from self._value(value, net, key)

    def _value(self, value: Any, net: Net, key: str) -> Pieces:
        if isinstance(value, Layer | Previous):
            yield literal(reference(value, net))
        elif isinstance(value, Net):
            if value in self._calls:
                yield from self._value(self._calls[value], net, key)
            else:
                yield from self._entries(value.layers, value)
        elif isinstance(value, Dim):
            yield from self._dim(value, net, key)
        elif isinstance(value, PathOf):
            yield from _path(value.path, self._function_of(net).scope.path)
        elif isinstance(value, Code):
            *texts, last = value.template.split("{}")
            for text, item in zip(texts, value.values, strict=True):
                yield text
                yield from self._value(item, net, key)
            yield last
        elif isinstance(value, Call):
            yield f"{value.function}("
            yield from self._joined(value.arguments, net, key or "count")
            for place, (name, item) in enumerate(value.keywords.items()):
                yield ", " * bool(place or value.arguments) + f"{name}="
                yield from self._value(item, net, name)
            yield ")"
        elif isinstance(value, Mapping):
            items = [Code("{}: {}", item) for item in value.items()]
            yield from ("{", *self._joined(items, net, key), "}")
        elif isinstance(value, list):
            yield from ("[", *self._joined(value, net, key), "]")
        elif isinstance(value, tuple):
            yield from ("(", *self._joined(value, net, key), ",)"[len(value) != 1 :])
        elif type(value) in (int, float) or key in _VARIABLE_TEXTS:
            yield Hole(value, key.removeprefix("slice_"))
        else:
            yield _literal(value)

    def _dim(self, dim: Dim, net: Net, key: str) -> Pieces:
        function = self._function_of(net)
        if dim.kind == "batch":
            yield "batch_dim"
        elif not dim.path:
            yield from self._value(self.tags.arithmetic(dim), net, key)
        elif dim.path in self._dims[function]:
            yield _relative_name(dim, function)
        elif (
            tuple(dim.path.split("."))[: len(function.scope.path)]
            == function.scope.path
        ):
            yield Hole(dim, _relative_name(dim, function))
        else:
            yield Hole(dim, identifier(f"in.{dim.path.rpartition('.')[2]}"))


def _filled(pieces: Pieces) -> str:
    return "".join(p if isinstance(p, str) else _literal(p.value) for p in pieces)


def _relative_name(dim: Dim, function: Net) -> str:
    return identifier(".".join(dim.path.split(".")[len(function.scope.path) :]))


def _path(path: Path, base: Path) -> Pieces:
    """A path, as the function of the instance at `base` writes it."""
    if base and path[: len(base)] == base:
        yield Hole(PathOf(base), "path")
        path = ("{path}", *path[len(base) :])
    text = ".".join(path)
    yield "path" if text == "{path}" else "f" * ("{" in text) + literal(text)


def _literal(value: Any) -> str:
    if isinstance(value, Dim):
        return value.identifier
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return literal(value)
