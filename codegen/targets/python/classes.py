"""Merges the instances of a module into one class.

Instances whose text is the same but for some values share a class, and those values
become its constructor's arguments.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from codegen.graph.interface import parameter_names
from codegen.graph.nodes import Graph, Scope
from codegen.graph.order import post_order
from codegen.targets.python.arguments import Arguments
from codegen.targets.python.code import Code, Function
from codegen.targets.python.comments import dims_comment, summary
from codegen.targets.python.constructors import Construction, Constructors
from codegen.targets.python.grouping import Grouping
from codegen.targets.python.methods import Line, Method, MethodWriter
from codegen.targets.python.names import Globals, Names, Vocabulary, camel_case
from codegen.targets.python.settings import HOLE, Hole, Sizes, holes_in

_USES_INIT = re.compile(r"[( =]init\b(?! =)")
_TANGLED = "Its values leave it and come back, so its caller applies its layers."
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
    aliases: dict[str, str]  # for the globals that an input's name hides


@dataclass
class _Variant:
    """The instances' methods that have one text."""

    name: str = ""
    methods: dict[Scope, list[Method]] = field(default_factory=dict)

    @property
    def first(self) -> Method:
        return next(iter(self.methods.values()))[0]


def build_module(
    graph: Graph,
    code: Code,
    methods: list[Function],
    vocabulary: Vocabulary,
) -> Module:
    grouping = Grouping(code)
    for method in methods:
        grouping.add_method(method)
    return _Builder(graph, code, grouping, vocabulary).build()


class _Builder:
    def __init__(
        self,
        graph: Graph,
        code: Code,
        grouping: Grouping,
        vocabulary: Vocabulary,
    ) -> None:
        self.graph, self.code, self.functions = graph, code, grouping.functions
        self.vocabulary = vocabulary
        self.globals = Globals(vocabulary.globals, frozenset(parameter_names(graph)))
        self.sizes = Sizes(graph, self.globals)
        self.attributes = vocabulary.attributes | set(METHOD_NAMES)
        self.constructors = Constructors(
            code, self.sizes, self.functions, self.attributes, vocabulary.module_list
        )

    def build(self) -> Module:
        instances: dict[object, list[Scope]] = defaultdict(list)
        uses: dict[object, list[object]] = defaultdict(list)
        self._visit(self.graph.root, instances, uses)
        texts: dict[object, list[ClassText]] = {}
        # A class's text holds the names of those that it uses, so these come first.
        for definition in post_order(instances, uses.__getitem__):
            alike: dict[tuple[str, ...], dict[Scope, list[str]]] = defaultdict(dict)
            for scope in instances[definition]:
                lines = self.constructors.lines(scope)
                alike[tuple(HOLE.sub("\x05", line) for line in lines)][scope] = lines
            texts[definition] = [self._class(group) for group in alike.values()]
        model, *classes = [
            text for definition in instances for text in texts[definition]
        ]
        streams = self.constructors.streams(self.graph.root)
        return Module(
            self.sizes.constants, model, classes, streams, self.globals.aliases
        )

    def _visit(
        self,
        scope: Scope,
        instances: dict[object, list[Scope]],
        uses: dict[object, list[object]],
    ) -> object:
        definition = scope.module or scope.spec
        instances[definition].append(scope)
        for attribute in self.constructors.attributes[scope]:
            for part in attribute.parts:
                if isinstance(part, Scope):
                    uses[definition].append(self._visit(part, instances, uses))
        return definition

    def _class(self, constructors: dict[Scope, list[str]]) -> ClassText:
        scopes = list(constructors)
        first = scopes[0]
        variants = self._variants(scopes)
        reserved = self.vocabulary.globals, self.globals, self.attributes
        arguments = Arguments(
            list(constructors.items()), self.constructors.names[first], *reserved
        )
        methods = [self._method(variant, arguments) for variant in variants]
        lines = [f"self.{name} = {name}" for name in arguments.kept]
        lines += arguments.constructor
        name = self._class_name(first)
        takes_init = any(_USES_INIT.search(line) for line in lines)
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
        about = "" if variants else _TANGLED
        if main:
            about = summary([m for found in main.methods.values() for m in found])
        return ClassText(
            name,
            source.description if source else "",
            about,
            f"({', '.join(parameters)}) -> None",
            lines,
            methods,
        )

    def _class_name(self, scope: Scope) -> str:
        if scope.spec is None:
            return "Model"
        name = camel_case([scope.module.name if scope.module else scope.spec.name])
        if name in self.vocabulary.globals:
            name += "Module"
        return self.globals.take(name, f"{name}For{camel_case(scope.path)}")

    def _variants(self, scopes: list[Scope]) -> list[_Variant]:
        variants: dict[object, _Variant] = {}
        for scope in scopes:
            for function in self.functions.get(scope, ()):
                writer = MethodWriter(
                    self.code,
                    self.sizes,
                    self.constructors,
                    self.vocabulary,
                    self.globals,
                    function,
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
                variant = variants.setdefault(key, _Variant())
                variant.methods.setdefault(scope, []).append(method)
        _name_variants(variants.values(), self.constructors.names[scopes[0]])
        order = {name: place for place, name in enumerate(METHOD_NAMES)}
        return sorted(variants.values(), key=lambda v: order.get(v.name, len(order)))

    def _method(self, variant: _Variant, arguments: Arguments) -> MethodText:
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
                dims_comment([line.shape for line in column]),
                column[0].comment,
            )
            for column, code in zip(columns, arguments.method(codes), strict=True)
        ]
        return MethodText(
            variant.name, methods[0].signature, methods[0].function.doc, lines
        )


def _name_variants(variants: Iterable[_Variant], attributes: Names) -> None:
    """The plainest gets the usual name, and each other one says how it differs."""
    usual: dict[str, Method] = {}
    fallbacks: dict[str, str] = {}
    for variant in sorted(
        variants, key=lambda v: (len(v.first.gives), -len(v.methods))
    ):
        method, function = variant.first, variant.first.function
        plain = usual.setdefault(function.label, method)
        verb = function.label.strip("_")
        more = [name for name in method.result_names if name not in plain.result_names]
        if plain is method:
            variant.name, fallbacks[verb] = (
                attributes.claim(function.label),
                function.name,
            )
        elif function.name != fallbacks[verb]:
            variant.name = attributes.take(function.name)
        elif more and len(method.gives) > len(plain.gives):
            variant.name = attributes.take(f"{verb}_with_{'_and_'.join(more[:2])}")
        else:
            variant.name = attributes.take(
                "_".join((verb, "for", *function.scope.path))
            )
        for methods in variant.methods.values():
            for each in methods:
                each.function.name = variant.name


def _holes(method: Method) -> list[Hole]:
    return [hole for line in method.lines for hole in holes_in(line.code)]
