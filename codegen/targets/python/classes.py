"""Merges the instances of a module into one class.

Instances whose text is the same but for some values share a class, and those values
become its constructor's arguments.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from codegen.graph.nodes import Graph, Scope
from codegen.targets.python.code import Code, Function
from codegen.targets.python.constructors import Construction, Constructors
from codegen.targets.python.grouping import Grouping
from codegen.targets.python.methods import Line, Method, MethodWriter, Shape
from codegen.targets.python.names import Names, camel_case
from codegen.targets.python.settings import HOLE, Hole, Sizes, holes_in

METHOD_NAMES = (
    "__call__",
    "losses",
    "search",
    "start",
    "before_loop",
    "step",
    "after_loop",
)


@dataclass
class MethodText:
    name: str
    signature: str
    doc: str
    lines: list[tuple[int, str, str, str]]  # depth, code, dims, a comment above it


@dataclass
class ClassText:
    name: str
    description: str
    summary: str  # the dims that it takes and gives
    signature: str
    constructor: list[str]
    methods: list[MethodText]


@dataclass
class Module:
    """All that is particular to a network: its constants and its classes."""

    constants: dict[str, str]
    model: ClassText
    classes: list[ClassText]
    streams: list[int]


@dataclass
class _Variant:
    """The instances' methods that have one text."""

    name: str
    methods: dict[Scope, list[Method]] = field(default_factory=dict)


def build_module(
    graph: Graph,
    code: Code,
    methods: list[Function],
    reserved_globals: frozenset[str],
    reserved_attributes: frozenset[str],
) -> Module:
    grouping = Grouping(code)
    for method in methods:
        grouping.add_method(method)
    return _Builder(
        graph, code, grouping, reserved_globals, reserved_attributes
    ).build()


class _Builder:
    def __init__(
        self,
        graph: Graph,
        code: Code,
        grouping: Grouping,
        reserved: frozenset[str],
        reserved_attributes: frozenset[str],
    ) -> None:
        self.graph, self.code, self.functions = graph, code, grouping.functions
        self.reserved = reserved
        self.globals = Names(reserved)
        for name in graph.inputs:
            self.globals.claim(name)
        self.sizes = Sizes(graph, self.globals)
        attributes = reserved_attributes | set(METHOD_NAMES)
        self.constructors = Constructors(code, self.sizes, self.functions, attributes)

    def build(self) -> Module:
        instances: dict[object, list[Scope]] = defaultdict(list)
        depths: dict[object, int] = defaultdict(int)
        self._visit(self.graph.root, instances, depths)
        texts: dict[object, list[ClassText]] = {}
        # A class's text holds the names of those that it uses, so these come first.
        for definition in sorted(instances, key=depths.__getitem__):
            alike: dict[tuple[str, ...], dict[Scope, list[str]]] = defaultdict(dict)
            for scope in instances[definition]:
                lines = self.constructors.lines(scope)
                alike[tuple(HOLE.sub("\x05", line) for line in lines)][scope] = lines
            texts[definition] = [self._class(group) for group in alike.values()]
        model, *classes = [
            text for definition in instances for text in texts[definition]
        ]
        streams = self.constructors.streams(self.graph.root)
        return Module(self.sizes.constants, model, classes, streams)

    def _visit(
        self,
        scope: Scope,
        instances: dict[object, list[Scope]],
        depths: dict[object, int],
    ) -> object:
        definition = scope.module or scope.spec
        instances[definition].append(scope)
        for attribute in self.constructors.attributes[scope]:
            for part in attribute.parts:
                if isinstance(part, Scope):
                    inner = self._visit(part, instances, depths)
                    depths[definition] = max(depths[definition], depths[inner] + 1)
        return definition

    def _class(self, constructors: dict[Scope, list[str]]) -> ClassText:
        scopes = list(constructors)
        first = scopes[0]
        variants = self._variants(scopes)
        names = self.constructors.names[first]
        arguments = _Arguments(scopes, names, self.reserved)
        lines = arguments.fill(list(constructors.items()), "")
        methods = [self._method(variant, arguments) for variant in variants]
        lines = [f"self.{name} = {name}" for name in arguments.kept] + lines
        name = self._class_name(first)
        takes_init = any("(init" in line for line in lines)
        for scope in scopes:
            construction = Construction(name, takes_init, arguments.of(scope))
            self.constructors.constructions[scope] = construction
        typed = [f"{hole.hint}: {hole.annotation}" for hole in arguments.of(first)]
        parameters = [
            "self",
            *["init: Initializer"] * takes_init,
            *["*"] * bool(typed),
            *typed,
        ]
        source = first.module or first.spec
        main = next((v for v in variants if v.name in ("__call__", "step")), None)
        return ClassText(
            name,
            source.description if source else "",
            (
                _summary([m for found in main.methods.values() for m in found])
                if main
                else ""
            ),
            f"({', '.join(parameters)}) -> None",
            lines,
            methods,
        )

    def _class_name(self, scope: Scope) -> str:
        if scope.spec is None:
            return "Model"
        name = camel_case([scope.module.name if scope.module else scope.spec.name])
        if name in self.reserved:
            name += "Module"
        return self.globals.take(name, f"{name}For{camel_case(scope.path)}")

    def _variants(self, scopes: list[Scope]) -> list[_Variant]:
        variants: dict[object, _Variant] = {}
        names = Names()
        # A local variable must not hide a constant or a class that a method reads.
        reserved = self.reserved | frozenset(self.sizes.constants)
        for scope in scopes:
            for function in self.functions.get(scope, ()):
                writer = MethodWriter(
                    self.code, self.sizes, self.constructors, reserved, function
                )
                method = writer.write()
                text = "\n".join(f"{line.depth} {line.code}" for line in method.lines)
                key: object = (function.label, method.signature, HOLE.sub("\x05", text))
                known = variants[key].methods.get(scope) if key in variants else None
                if (
                    known
                    and known[0].lines != method.lines
                    and _holes(known[0]) != _holes(method)
                ):
                    key = (key, text)
                if key not in variants:
                    label = function.label
                    is_free = label not in names
                    variants[key] = _Variant(
                        names.claim(label) if is_free else names.take(function.name)
                    )
                variants[key].methods.setdefault(scope, []).append(method)
                function.name = variants[key].name
        order = {name: place for place, name in enumerate(METHOD_NAMES)}
        return sorted(variants.values(), key=lambda v: order.get(v.name, len(order)))

    def _method(self, variant: _Variant, arguments: _Arguments) -> MethodText:
        methods = [method for found in variant.methods.values() for method in found]
        codes = [
            (s, [line.code for line in found[0].lines])
            for s, found in variant.methods.items()
        ]
        columns: Iterable[tuple[Line, ...]] = zip(
            *(m.lines for m in methods), strict=True
        )
        lines = [
            (
                column[0].depth,
                code,
                _dims([line.shape for line in column]),
                column[0].comment,
            )
            for column, code in zip(
                columns, arguments.fill(codes, "self."), strict=True
            )
        ]
        return MethodText(
            variant.name, methods[0].signature, methods[0].function.doc, lines
        )


class _Arguments:
    """The values in which the instances of one class differ."""

    def __init__(
        self, scopes: list[Scope], attributes: Names, reserved: frozenset[str]
    ) -> None:
        self._scopes, self._attributes = scopes, attributes
        self._names = Names(reserved | {"init", "i", *METHOD_NAMES})
        self._by_values: dict[tuple[str, ...], tuple[str, Hole]] = {}
        self.kept: list[str] = []  # those that methods read

    def fill(self, texts: list[tuple[Scope, list[str]]], prefix: str) -> list[str]:
        """The first instance's lines, with each hole as a value or an argument."""
        lines = []
        for place, line in enumerate(texts[0][1]):
            if "\x05" in line:
                holes = {scope: holes_in(own[place]) for scope, own in texts}
                first = holes[texts[0][0]]
                columns = zip(
                    *(holes.get(scope, first) for scope in self._scopes), strict=True
                )
                filled = [self._value(column, prefix) for column in columns]
                line = HOLE.sub(lambda _, filled=filled: filled.pop(0), line)  # type: ignore[misc]
            name, _, value = line.partition(" = ")
            if name != value:
                lines.append(line)
        return lines

    def _value(self, holes: Sequence[Hole], prefix: str) -> str:
        values = tuple(hole.text for hole in holes)
        if len(set(values)) == 1:
            return values[0]
        if values not in self._by_values:
            hint = holes[0].hint
            name = self._names.take(
                hint if hint not in self._attributes else f"{hint}_value"
            )
            kinds = {hole.annotation for hole in holes}
            annotation = kinds.pop() if len(kinds) == 1 else "float"
            self._by_values[values] = (name, holes[0]._replace(annotation=annotation))
        name = self._by_values[values][0]
        if prefix and name not in self.kept:
            self.kept.append(name)
        return prefix + name

    def of(self, scope: Scope) -> list[Hole]:
        place = self._scopes.index(scope)
        return sorted(
            Hole(name, hole.annotation, values[place])
            for values, (name, hole) in self._by_values.items()
        )


def _holes(method: Method) -> list[Hole]:
    return [hole for line in method.lines for hole in holes_in(line.code)]


def _dims(shapes: Sequence[Shape | None]) -> str:
    """A comment that holds for all instances."""
    known = [shape for shape in shapes if shape is not None]
    if not known:
        return ""
    if len({len(shape) for shape in known}) > 1:
        last = _dims([shape[-1:] for shape in known]) if all(known) else "[]"
        return "[...]" if last == "[]" else f"[..., {last[1:]}"
    names = [
        column[0][0] if len({name for name, _ in column}) == 1 else column[0][1]
        for column in zip(*known, strict=True)
    ]
    return f"[{', '.join(names)}]"


def _summary(methods: list[Method]) -> str:
    takes = [
        f"{column[0][0]} {_dims([shape for _, shape in column])}"
        for column in zip(*(method.takes for method in methods), strict=False)
        if column[0][1] is not None
    ]
    gives = [_dims(column) for column in zip(*(m.gives for m in methods), strict=True)]
    return (
        f"{', '.join(takes)} -> {', '.join(filter(None, gives))}".strip()
        if any(gives)
        else ""
    )
