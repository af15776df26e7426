"""Pass 1, second half: turns expressions and layer options into nodes and edges."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from codegen.diagnostics import Mistake, Position
from codegen.ir.nodes import COPY, NUMBER, Graph, Node, Path, Scope
from codegen.ir.report import Report
from codegen.layers import CLASSES, LayerClass
from codegen.layers.elementwise import OPERATORS, built_in
from codegen.layers.kinds import Word, describe
from codegen.resolve.environment import environment_of
from codegen.resolve.evaluation import as_mistake
from codegen.resolve.foreign_names import class_hint
from codegen.resolve.formula_inputs import cut_out_tensors
from codegen.resolve.lookup import Lookup, find_first, unknown_layer
from codegen.resolve.options import OptionReader, unknown_option
from codegen.resolve.placement import NETWORKS
from codegen.resolve.size_limits import too_many_operations
from codegen.spec import limits
from codegen.spec.syntax import (
    Call,
    Constant,
    Entry,
    Expr,
    ListExpr,
    Name,
    Operation,
    Unparsed,
)

# An expression, and the scope in which its names are looked up.
Source = tuple[Expr, Scope]


class Edges:
    """A work queue of nodes that wait for their operation and their inputs.

    Every layer has a node before the first is filled, so a name is just a look-up, and
    a `prev:` edge is like any other.
    """

    def __init__(self, graph: Graph, report: Report) -> None:
        self._graph, self._report = graph, report
        self.lookup = Lookup(graph, self._add_input)
        self._queue: deque[tuple[Node, Callable[[], None]]] = deque()
        self._further_inputs: deque[tuple[Node, Expr, Scope]] = deque()
        self._built: dict[Source, Node] = {}
        self._options = OptionReader(environment_of(graph.root), self.node_for)
        self.read = self._options.read_one
        self._operands = 0

    def run(self) -> None:
        while self._queue or self._further_inputs:
            if self._further_inputs:
                node, expr, scope = self._further_inputs.popleft()
                node.inputs.append(self.node_for(expr, scope, node.layer))
                continue
            node, fill = self._queue.popleft()
            try:
                fill()
            except Mistake as mistake:
                self.fail(node, mistake)
            self.count_operands(len(node.inputs), node.position, node.scope)

    def count_operands(self, count: int, position: Position, scope: Scope) -> None:
        self._operands += count
        if self._operands + len(self._graph.nodes) > limits.MAX_OPERATIONS:
            self._report.stop(too_many_operations(), position, scope)

    def fail(self, node: Node, mistake: Mistake) -> None:
        self._report.add(mistake, node.position, node.scope)
        node.op = None

    def add_expression(self, node: Node, expr: Expr, scope: Scope) -> None:
        self._queue.append((node, partial(self._fill, node, expr, scope)))

    def add_argument(self, node: Node, source: Source) -> None:
        """Makes `node` a module's name for an expression outside the module."""

        def fill() -> None:
            node.op, node.inputs = COPY, [self.node_for(*source, node.scope.path)]

        self._queue.append((node, fill))

    def _add_input(self, node: Node, expr: Expr, scope: Scope) -> None:
        """Later, since a `default` may name a layer with a `default`, and so on."""
        self._further_inputs.append((node, expr, scope))

    def add_layer(
        self,
        node: Node,
        op: LayerClass,
        sources: Sequence[Source],
        entries: Mapping[str, Entry],
    ) -> None:
        self._queue.append((node, partial(self._apply, node, op, sources, entries)))

    def node_for(self, expr: Expr, scope: Scope, layer: Path) -> Node:
        """The node of an expression that is a part of a layer."""
        if isinstance(expr, Name):
            near = scope.members.get(expr.parts[0])
            if isinstance(near, Node) and expr.is_plain and scope.kind != "losses":
                return near
            first = find_first(expr, scope)
            if first is not None:
                try:
                    return self.lookup.node(expr, first, scope)
                except Mistake as mistake:
                    self._report.add(mistake, expr.position, scope)
                    return self._graph.add(scope, layer, expr.position)
        return self.part_for(expr, scope, layer)

    def part_for(self, expr: Expr, scope: Scope, layer: Path) -> Node:
        """A node that is filled later, so the layers that `expr` names need not exist yet."""
        # The instances of a `repeat` share all but their first input.
        node = self._built.get((expr, scope))
        if node is None:
            home = scope.lexical
            layer = layer[: len(home.path) + 1]
            node = self._built[expr, scope] = self._graph.add(
                home, layer, expr.position
            )
            node.is_result = False
            self.add_expression(node, expr, scope)
        return node

    def class_named(self, name: str, scope: Scope) -> str:
        """The name of a class or a module: this one, or the one that a param holds."""
        op = built_in(name)
        is_class = name in self._graph.spec.modules or (op and not op.is_later)
        if is_class or not environment_of(scope).entry_of_param(name):
            return name
        value = environment_of(scope).get(name)
        if not isinstance(value, Word | str):
            raise Mistake(
                f"the param `{name}` must name a class, not {describe(value)}"
            )
        return value.text if isinstance(value, Word) else value

    def _fill(self, node: Node, expr: Expr, scope: Scope) -> None:
        node.position = expr.position
        if isinstance(expr, Name) and find_first(expr, scope) is not None:
            node.op, node.inputs = COPY, [self.node_for(expr, scope, node.layer)]
        elif isinstance(expr, Name | Constant):
            self._number(node, expr, scope)
        elif isinstance(expr, Operation):
            node.op = OPERATORS[expr.operator, len(expr.operands)]
            node.inputs = [self.node_for(o, scope, node.layer) for o in expr.operands]
        elif isinstance(expr, Call):
            self._call(node, expr, scope)
        elif isinstance(expr, ListExpr):
            self._apply(node, CLASSES["concat"], [(i, scope) for i in expr.items], {})
        elif isinstance(expr, Unparsed):
            raise as_mistake(expr)
        else:
            raise Mistake(
                "expected an expression, not a mapping",
                hint="give this layer its own name in the network",
            )

    def _number(self, node: Node, expr: Name | Constant, scope: Scope) -> None:
        if isinstance(expr, Name) and not environment_of(scope).entry_of_param(
            str(expr)
        ):
            mistake = unknown_layer(expr, scope)
            if expr.position == self._graph.spec.network.position:
                mistake.message = "the network has no layer `output`"
                mistake.hint = "call its last layer `output`, or list the `outputs`"
            raise mistake
        self._options.read_number(node, expr, scope)
        node.op = NUMBER

    def _call(self, node: Node, call: Call, scope: Scope) -> None:
        name = self.class_named(call.function, scope)
        op = built_in(name)
        if name == "dim_of":
            hint = "`size(dim_of(x))` is its size as a number"
            raise Mistake("`dim_of` gives a dim, not a tensor", hint=hint)
        if (
            name in self._graph.spec.modules
            or name in NETWORKS
            or (op and op.has_weights)
        ):
            raise Mistake(
                f"`{name}` cannot be called in an expression: its weights need a path",
                hint=f"give it a layer of its own, with `class: {name}`",
            )
        if op is None:
            raise Mistake(f"unknown function `{name}`", hint=class_hint(name, CLASSES))
        entries, arguments = dict(call.keywords), call.arguments
        for option, argument in zip(op.positional, call.arguments, strict=False):
            if option in entries:
                raise Mistake(f"`{option}` is given twice", position=argument.position)
            entries[option] = Entry(option, argument.position, argument)
            arguments = arguments[1:]
        for entry in entries.values():
            if entry.name not in op.options:
                raise unknown_option(entry, name, op.options)
        if op.arity == 1 and any(_is_setting(a, scope) for a in arguments[1:]):
            example = f", {next(iter(op.options))}=..." if op.options else ""
            raise Mistake(
                f"`{name}` takes one input, and its options by name",
                hint=f"write `{name}(x{example})`",
                position=arguments[1].position,
            )
        if not node.is_result:
            node.call = op.name
        self._apply(node, op, [(argument, scope) for argument in arguments], entries)

    def _apply(
        self,
        node: Node,
        op: LayerClass,
        sources: Sequence[Source],
        entries: Mapping[str, Entry],
    ) -> None:
        scope = node.scope.lexical
        if op.name == "eval" and "expr" in entries and not sources:
            self._options.read_all(node, op, entries)
            return self._fill(node, entries["expr"].value, scope)
        node.inputs = [
            self.node_for(expr, where, node.layer) for expr, where in sources
        ]
        if op.arity == 1 and len(sources) > 1:
            joined = self._part_of(node, sources[0][0].position, "concat")
            joined.op, joined.inputs = CLASSES["concat"], node.inputs
            joined.given, node.inputs = dict(joined.op.defaults), [joined]
        tensors = {n: entries[n].value for n in op.tensor_options if n in entries}
        for name in op.formula_options & entries.keys():
            variables = op.options[name].kind.variables
            formula, parts = cut_out_tensors(entries[name], variables, scope)
            entries = {**entries, name: formula}
            tensors.update(parts.items())
        for name, expr in tensors.items():
            node.slots[name] = len(node.inputs)
            node.inputs.append(self.node_for(expr, scope, node.layer))
        activation = self._options.read_all(node, op, entries)
        _check_arity(op, len(sources), node)
        node.op = op
        if activation is not None:
            self._activate(node, CLASSES[activation])

    def _activate(self, node: Node, function: LayerClass) -> None:
        """Makes `activation: f` the same graph as `f(...)`."""
        inner = self._part_of(node, node.position, node.call)
        inner.op, inner.inputs, inner.slots = node.op, node.inputs, node.slots
        inner.needs, inner.entries, inner.given = node.needs, node.entries, node.given
        node.op, node.inputs, node.given = function, [inner], dict(function.defaults)
        node.slots, node.needs, node.entries = {}, [], {}

    def _part_of(self, node: Node, position: Position, call: str) -> Node:
        part = self._graph.add(node.scope, node.layer, position)
        part.call, part.is_result = call, False
        return part


def sources_of(entry: Entry | None, scope: Scope) -> list[Source]:
    """The entries of `from`."""
    if entry is None:
        return []
    items: Iterable[Expr] = [entry.value]
    if isinstance(entry.value, ListExpr):
        items = entry.value.items
    return [(item, scope) for item in items]


def _is_setting(argument: Expr, scope: Scope) -> bool:
    """Whether it is a number, a param or a dim, rather than a tensor."""
    if isinstance(argument, Name) and find_first(argument, scope) is None:
        return str(argument) in environment_of(scope).names()
    return isinstance(argument, Constant)


def _check_arity(op: LayerClass, count: int, node: Node) -> None:
    if count == op.arity or (count and op.arity in (1, None)):
        return
    if not count:
        hint = "there is no default input; set `from`" if node.spec else None
        raise Mistake(f"`{op.name}` needs an input", hint=hint)
    raise Mistake(f"`{op.name}` takes {op.arity or 'no'} inputs, not {count}")
