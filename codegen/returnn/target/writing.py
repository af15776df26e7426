"""Writes nets as Python, with one function for the instances of a module.

Each instance is first written on its own, with a hole for each number, each path and
each dim from outside. Instances whose code agrees around the holes share a function,
and the holes in which they differ become its parameters.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from codegen.dims import Dim
from codegen.dims.dim import identifier
from codegen.ir.nodes import Path
from codegen.ordering import post_order
from codegen.pycode.build import call, joined, prefix, tree
from codegen.pycode.names import Names
from codegen.pycode.tree import (
    Atom,
    Commented,
    Comprehension,
    Display,
    Expression,
    Interpolated,
    Listing,
    Pair,
    Reference,
)
from codegen.returnn.target.net import (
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
from codegen.returnn.target.tags import Tags

# The options whose texts may differ between the instances of one function.
_VARIABLE_TEXTS = ("activation", "eval", "name_scope", "mode")
_OF_SUBNETWORKS = ("class", "from", "concat_sources", "subnetwork")
_COUNTER = "{}"  # in a path, the number of a `repeat`'s instance


@dataclass(frozen=True, eq=False)
class Hole(Reference):
    value: Any
    wish: str

    @property
    def key(self) -> object:
        """Tells apart what `==` would not: 1 and 1.0, or two names of one dim."""
        return self.value.path if isinstance(self.value, Dim) else repr(self.value)


@dataclass
class Function:
    name: str
    parameters: list[str]
    description: str
    dims: dict[str, Expression]
    layers: Expression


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

    def code(self, value: Any) -> Expression:
        """A value at the top level of the file."""
        return _filled(self._value(value, self.root, ""))

    def entries(self, layers: Iterable[Layer]) -> Expression:
        return _filled(self._entries(layers, self.root))

    def global_dims(self) -> dict[str, Expression]:
        dims = self._own_dims(self.root)
        return {dim.identifier: self.code(self.tags.definition(dim)) for dim in dims}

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
            alike: dict[object, dict[Net, Display]] = defaultdict(dict)
            for net in by_module[module]:
                names, body = self._body(net)
                alike[names, body.filled(lambda _: Atom(""))][net] = body
            for bodies in alike.values():
                self._write_function(module, bodies)

    def _body(self, net: Net) -> tuple[tuple[str, ...], Display]:
        """The names of a function's dims, and the code of those and of its layers."""
        dims = self._own_dims(net)
        parts = [self._value(self.tags.definition(dim), net, "size") for dim in dims]
        names = tuple(_relative_name(dim, net) for dim in dims)
        return names, Display([*parts, self._entries(net.layers, net)])

    def _write_function(self, module: str, bodies: dict[Net, Display]) -> None:
        first = next(iter(bodies))
        own = [_relative_name(dim, first) for dim in self._own_dims(first)]
        local = Names(own, {dim.identifier for dim in self._dims[self.root].values()})
        parameters: dict[tuple[object, ...], str] = {}
        arguments: dict[Net, dict[str, Any]] = {net: {} for net in bodies}
        columns = zip(*map(_holes, bodies.values()), strict=True)

        def fill(_: Reference) -> Expression:
            holes = next(columns)
            keys = tuple(hole.key for hole in holes)
            if len(set(keys)) == 1 and self._is_global(holes[0].value, bodies):
                if (code := _plain(holes[0].value)) not in [Atom(name) for name in own]:
                    return code
            if keys not in parameters:
                parameters[keys] = local.take(holes[0].wish)
                for net, hole in zip(bodies, holes, strict=True):
                    arguments[net][parameters[keys]] = hole.value
            return Atom(parameters[keys])

        *dims, layers = (part.filled(fill) for part in bodies[first].parts)
        place = first.scope.path[0]
        name = self.names.take(f"{module}_net", f"{module}_in_{place}_net")
        for net, given in arguments.items():
            path = (given.pop("path"),) if "path" in given else ()
            self._calls[net] = Call(name, path, given)
        ordered = sorted(parameters.values(), key=lambda name: name != "path")
        assert first.scope.module is not None
        description = first.scope.module.description
        definitions = dict(zip(own, dims, strict=True))
        self.functions.append(Function(name, ordered, description, definitions, layers))

    def _is_global(self, value: Any, instances: Iterable[Net]) -> bool:
        if not isinstance(value, Dim):
            return not isinstance(value, PathOf)
        between = (n for net in instances for n in net.outwards() if n.parent)
        return not any(value.path in self._dims.get(net, ()) for net in between)

    def _entries(self, layers: Iterable[Layer], net: Net) -> Expression:
        entries: list[Expression] = []
        for layer in layers:
            entry = Pair((tree(layer.name), self._layer(layer)))
            entries.append(
                Commented([entry], layer.comment) if layer.comment else entry
            )
        return Listing(entries)

    def _layer(self, layer: Layer) -> Expression:
        options, block, net = layer.options, layer.block, layer.net
        inner = options.get("subnetwork")
        if isinstance(inner, Net) and inner.is_chain:
            block = Call("chain_layer", (options["from"], self._instances_of(inner)))
            options = {k: v for k, v in options.items() if k not in _OF_SUBNETWORKS}
        if block is not None and not options:
            return self._value(block, net, "")
        parts = [prefix("**", self._value(block, net, ""))] if block else []
        nets_last = sorted(options.items(), key=lambda item: isinstance(item[1], Net))
        parts += (Pair((tree(key), self._value(x, net, key))) for key, x in nets_last)
        return Display(parts, "{}")

    def _instances_of(self, chain: Net) -> Code:
        """The list of a `repeat`'s nets, with a comprehension for each run of like ones."""
        calls = [self._calls[x.options["subnetwork"]] for x in chain.layers[:-1]]

        def likeness(each: Call) -> object:
            keys = [Hole(value, "").key for value in each.keywords.values()]
            return each.function, keys

        runs: list[Any] = []
        start = 0
        for _, group in itertools.groupby(calls, likeness):
            first, *others = group
            stop = start + 1 + len(others)
            path = (PathOf((*chain.scope.path, _COUNTER)),) if first.arguments else ()
            each = Call(first.function, path, first.keywords)
            numbers = Call("range", (start, stop) if start else (stop,))
            parts = (each, Atom("i" if path else "_"), numbers)
            runs.append(Code(lambda *x: Comprehension(x), parts) if others else [first])
            start = stop
        return Code(lambda *lists: joined("+", lists), tuple(runs))

    def _value(self, value: Any, net: Net, key: str) -> Expression:
        """`key` is the option that the value is for, which may name a parameter."""

        def each(values: Iterable[Any], key: str = key) -> list[Expression]:
            return [self._value(item, net, key) for item in values]

        match value:
            case Layer() | Previous():
                return tree(reference(value, net))
            case Net() if value in self._calls:
                return self._value(self._calls[value], net, key)
            case Net():
                return self._entries(value.layers, value)
            case Dim():
                return self._dim(value, net, key)
            case PathOf(path):
                return _path(path, self._function_of(net).scope.path)
            case Code(build, values):
                return build(*each(values))
            case Call(function, arguments, keywords):
                given = each(arguments, key or "count")
                named = {
                    name: self._value(x, net, name) for name, x in keywords.items()
                }
                return call(function, *given, **named)
            case Mapping():
                return Display((Pair(each(item)) for item in value.items()), "{}")
            case list() | tuple():
                return Display(each(value), "[]" if isinstance(value, list) else "()")
        if type(value) in (int, float) or key in _VARIABLE_TEXTS:
            return Hole(value, key.removeprefix("slice_"))
        return _plain(value)

    def _dim(self, dim: Dim, net: Net, key: str) -> Expression:
        function = self._function_of(net)
        if dim.kind == "batch":
            return Atom("batch_dim")
        if not dim.path:
            return self._value(self.tags.arithmetic(dim), net, key)
        if dim.path in self._dims[function]:
            return Atom(_relative_name(dim, function))
        home = function.scope.path
        if tuple(dim.path.split("."))[: len(home)] == home:
            return Hole(dim, _relative_name(dim, function))
        return Hole(dim, identifier(f"in.{dim.path.rpartition('.')[2]}"))


def _holes(code: Expression) -> list[Hole]:
    return [hole for hole in code.references if isinstance(hole, Hole)]


def _filled(code: Expression) -> Expression:
    values = iter(_holes(code))
    return code.filled(lambda _: _plain(next(values).value))


def _relative_name(dim: Dim, function: Net) -> str:
    return identifier(".".join(dim.path.split(".")[len(function.scope.path) :]))


def _path(path: Path, base: Path) -> Expression:
    """A path, as the function of the instance at `base` writes it."""
    fields: list[Expression] = [Atom("i")] if _COUNTER in path else []
    if base and path[: len(base)] == base:
        if path == base:
            return Hole(PathOf(base), "path")
        fields.insert(0, Hole(PathOf(base), "path"))
        path = ("{}", *path[len(base) :])
    return Interpolated(fields, ".".join(path)) if fields else tree(".".join(path))


def _plain(value: Any) -> Expression:
    if isinstance(value, Dim):
        return Atom(value.identifier)
    if isinstance(value, float) and not math.isfinite(value):
        return call("float", str(value))
    return tree(value)
