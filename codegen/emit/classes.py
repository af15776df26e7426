"""Merges the instances of a module into one class.

Instances whose code is the same but for some values share a class, and those values
become its constructor's arguments.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from codegen.emit.arguments import Arguments
from codegen.emit.attributes import Part
from codegen.emit.comments import dims_comment, summary
from codegen.emit.constructors import Construction, Constructors, Definition
from codegen.emit.finishing import Finisher
from codegen.emit.grouping import Grouping
from codegen.emit.holes import blank
from codegen.emit.methods import Method
from codegen.emit.sharing import share
from codegen.emit.sizes import Sizes
from codegen.emit.variants import METHOD_NAMES, Variant, find_variants
from codegen.ir.nodes import Graph, Scope
from codegen.lowering.dialect import Dialect
from codegen.lowering.references import Member, OwnInitializer
from codegen.lowering.statements import Function
from codegen.ordering import post_order
from codegen.pycode.formatting import Line
from codegen.pycode.names import Globals, camel_case
from codegen.pycode.tree import Atom, Expression, Name, Reference

_TANGLED_SUMMARY = (
    "Its values leave it and come back, so its caller applies its layers."
)


@dataclass
class MethodText:
    name: str
    signature: str
    doc: str
    lines: list[Line]

    @property
    def is_public(self) -> bool:
        return self.name in (*METHOD_NAMES, "initial_state", "finish")

    @property
    def never_trains(self) -> bool:
        return self.name in ("search", "initial_state", "step", "finish")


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

    constants: list[str]
    model: ClassText
    classes: list[ClassText]
    streams: list[int]
    keys: dict[str, str]  # for the names in paths that a checkpoint spells otherwise


class ModuleBuilder:
    def __init__(
        self,
        graph: Graph,
        dialect: Dialect,
        methods: Iterable[Function],
        members: Iterable[Member],
        taken: Globals,
    ) -> None:
        grouping = Grouping()
        for method in methods:
            grouping.add_method(method)
        own = grouping.functions[graph.root]
        plain = [function for function in own if not function.is_for_stream]
        for function in share(plain, dialect.main_method):
            function.name = function.label = _unlike(function.label, own)
            own.append(function)
        self.graph, self.dialect, self.taken = graph, dialect, taken
        self.functions = grouping.functions
        self.sizes = Sizes(graph, taken)
        self.attributes = dialect.attributes | {
            *METHOD_NAMES,
            *(f.label for f in own if f.is_for_stream),
        }
        parts: list[Part] = [*self.functions, *members]
        self.constructors = Constructors(
            self.sizes, parts, self.attributes, dialect.module_tree
        )

    def build(self) -> Module:
        instances: dict[object, list[Scope]] = defaultdict(list)
        uses: dict[object, list[object]] = defaultdict(list)
        self._visit(self.graph.root, instances, uses)
        texts: dict[object, list[ClassText]] = {}
        # A class's text holds the names of those that it uses, so these come first.
        for definition in post_order(instances, uses.__getitem__):
            alike: dict[Hashable, dict[Scope, list[Definition]]] = defaultdict(dict)
            for scope in instances[definition]:
                lines = self.constructors.lines(scope)
                alike[tuple(map(_constructor_line, lines))][scope] = lines
            texts[definition] = [self._class(group) for group in alike.values()]
        model, *classes = [
            text for definition in instances for text in texts[definition]
        ]
        streams = self.constructors.streams(self.graph.root)
        constants = _constant_lines(self.sizes.constants)
        return Module(constants, model, classes, streams, self.constructors.keys)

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

    def _class(self, constructors: dict[Scope, list[Definition]]) -> ClassText:
        first = next(iter(constructors))
        attributes = self.constructors.names[first]
        methods = [method for scope in constructors for method in self._methods(scope)]
        variants = find_variants(methods, attributes)
        reserved = attributes, self.taken.reserved, self.taken, self.attributes
        arguments = Arguments(constructors, *reserved)
        texts = [self._method_text(variant, arguments) for variant in variants]
        lines = [f"self.{name} = {name}" for name in arguments.kept]
        lines += map(_constructor_line, arguments.constructor)
        for helper, code in self.dialect.helpers.items():
            if any(variant.methods[0].reads(helper) for variant in variants):
                lines.append(f"self.{helper} = {code.text()}")
        name = self._class_name(first)
        takes_init = any(
            OwnInitializer() in line.code.references for line in arguments.constructor
        )
        for scope in constructors:
            construction = Construction(name, takes_init, arguments.of(scope))
            self.constructors.constructions[scope] = construction
        source = first.module or first.spec
        return ClassText(
            name,
            source.description if source else "",
            self._summary(variants),
            self._signature(self.constructors.constructions[first]),
            lines,
            texts,
        )

    def _methods(self, scope: Scope) -> list[Method]:
        finisher = Finisher(self.dialect, self.sizes, self.constructors, scope)
        return [
            Method(function, finisher.finish(function), self.dialect, self.taken)
            for function in self.functions.get(scope, ())
        ]

    def _method_text(self, variant: Variant, arguments: Arguments) -> MethodText:
        methods = variant.methods
        holes = {scope: own[0].holes for scope, own in variant.by_instance.items()}
        methods[0].fill_holes(arguments.in_method(holes))
        shown = zip(*variant.shown, strict=True)
        lines = [
            line._replace(dims=dims_comment(self.sizes, methods, variables))
            for (line, _), variables in zip(methods[0].lines(), shown, strict=True)
        ]
        name = self.dialect.main_method if variant.name == "__call__" else variant.name
        return MethodText(name, methods[0].signature, methods[0].function.doc, lines)

    def _signature(self, construction: Construction) -> str:
        parameters = ["self"]
        if construction.takes_init:
            annotation = self.dialect.annotation(Name("Initializer"))
            parameters.append(f"init: {annotation.text()}")
        if construction.arguments:
            parameters.append("*")
        parameters += (f"{h.hint}: {h.annotation}" for h in construction.arguments)
        return f"({', '.join(parameters)}) -> None"

    def _class_name(self, scope: Scope) -> str:
        if scope.spec is None:
            return "Model"
        name = camel_case([scope.module.name if scope.module else scope.spec.name])
        if name in self.taken.reserved:
            name += "Module"
        return self.taken.take(name, f"{name}For{camel_case(scope.path)}")

    def _summary(self, variants: list[Variant]) -> str:
        for variant in variants:
            if variant.name in ("__call__", "step"):
                return summary(self.sizes, variant.methods)
        return "" if variants else _TANGLED_SUMMARY


def _unlike(label: str, others: list[Function]) -> str:
    return label + "_" * any(other.label == label for other in others)


def _constructor_line(definition: Definition) -> str:
    def name(reference: Reference) -> str:
        return "init" if isinstance(reference, OwnInitializer) else blank(reference)

    return f"{definition.target} = {definition.code.text(name)}"


def _constant_lines(constants: dict[str, Expression]) -> list[str]:
    """Numbers first, since the other constants are made of them."""
    names = sorted(constants, key=lambda n: (not isinstance(constants[n], Atom), n))
    return [f"{name} = {constants[name].text()}" for name in names]
