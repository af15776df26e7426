"""Pass 1: gives every layer of every instance a node, and then its edges."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from functools import partial

from codegen.diagnostics import Mistake, quoted_list
from codegen.ir.nodes import (
    CHOICE,
    DONE,
    INPUT,
    PREV,
    Graph,
    Node,
    Region,
    Scope,
    ScopeKind,
)
from codegen.ir.report import Consequence, Report
from codegen.layers import CLASSES, LayerClass
from codegen.layers.declaration import Option
from codegen.layers.elementwise import built_in
from codegen.layers.kinds import NEW_DIM
from codegen.layers.structure import COMMON_OPTIONS
from codegen.resolve.edges import Edges, Source, sources_of
from codegen.resolve.environment import Environment, environment_of, refuse_open_sizes
from codegen.resolve.foreign_names import class_hint
from codegen.resolve.instances import instance_environment
from codegen.resolve.layer_drop import add_layer_drop
from codegen.resolve.options import common_option, unknown_option
from codegen.resolve.placement import NETWORKS, check_placement
from codegen.resolve.size_limits import check_expansion, too_many_layers
from codegen.resolve.sweep_record import Readings
from codegen.resolve.tuning import read_tunings
from codegen.resolve.weight_paths import place_weights
from codegen.spec import limits
from codegen.spec.syntax import (
    Entry,
    Expr,
    LayerSpec,
    ListExpr,
    MappingExpr,
    ModuleSpec,
    Name,
    NetworkSpec,
    Spec,
)


def resolve(spec: Spec, report: Report, readings: Readings) -> Graph:
    return _Resolver(spec, report, readings).run()


class _Resolver:
    def __init__(self, spec: Spec, report: Report, readings: Readings) -> None:
        self.spec, self.report, self.readings = spec, report, readings
        environment = Environment(spec.params, spec.dims, report, readings)
        self.graph = Graph(spec, Scope("root", (), None, environment))
        self.edges = Edges(self.graph, report)
        self.queue: deque[tuple[Scope, NetworkSpec]] = deque()
        self.layer_count = 0
        self.recursive: set[str] = set()

    def run(self) -> Graph:
        graph, root, spec = self.graph, self.graph.root, self.spec
        self.readings.take(environment_of(root).check_all)
        check_expansion(spec, root, self.report)
        self._add_inputs()
        losses = Scope("losses", (), root, root.environment)
        self.queue += [
            (root, spec.network),
            (losses, NetworkSpec(spec.position, spec.losses)),
        ]
        while self.queue:
            scope, network = self.queue.popleft()
            for name in sorted(network.layers):
                layer = network.layers[name]
                self._add(
                    scope, name, layer, sources_of(layer.options.get("from"), scope)
                )
        graph.losses = {n: m for n, m in losses.members.items() if isinstance(m, Node)}
        for name, entry in spec.outputs.items():
            graph.outputs[name] = graph.add(
                root, tuple(name.split(".")), entry.position
            )
            self.edges.add_expression(graph.outputs[name], entry.value, root)
        self.edges.run()
        self._read_state_shapes()
        self._close_regions()
        self.readings.take(partial(place_weights, graph, self.report))
        self.readings.take(partial(read_tunings, graph, self.report))
        return graph

    def _add_inputs(self) -> None:
        root = self.graph.root
        for name, given in sorted(self.spec.inputs.items()):
            node = self.graph.add(root, (name,), given.position, INPUT)
            self.graph.inputs[name] = root.members[name] = root.arguments[name] = node
            try:
                self._check_name(root, name, node)
                if given.shape is None:
                    raise Consequence()
                self.readings.take(
                    partial(refuse_open_sizes, given.shape, environment_of(root))
                )
                node.given = {"dtype": given.dtype, "sparse": None}
                shape = Entry(
                    "shape", given.position, ListExpr(given.position, given.shape)
                )
                self.edges.read(node, shape, COMMON_OPTIONS["shape"], root)
                if given.sparse:
                    sparse = Entry("sparse", given.position, given.sparse)
                    self.edges.read(node, sparse, Option(NEW_DIM, ""), root)
            except Mistake as mistake:
                self.edges.fail(node, mistake)

    def _add(
        self, scope: Scope, name: str, layer: LayerSpec, sources: list[Source]
    ) -> None:
        """Adds a layer to a scope. One with a mistake becomes a node without an op."""
        self.layer_count += 1
        if self.layer_count > limits.MAX_LAYERS:
            self.report.stop(too_many_layers(), layer.position, scope)
        if len(sources) > 1:  # each instance has its own copy of a long `from`
            self.edges.count_operands(len(sources) - 1, layer.position, scope)
        try:
            self._check_name(scope, name, layer)
            member = scope.members[name] = self._member(scope, name, layer, sources)
            if "layer_drop" in layer.options:
                add_layer_drop(member, self.graph, self.edges)
        except Mistake as mistake:
            self.report.add(mistake, layer.position, scope)
            scope.members[name] = node = self._node(scope, name, layer)
            self.edges.lookup.broken.add(node)

    def _check_name(self, scope: Scope, name: str, layer: LayerSpec | Node) -> None:
        if isinstance(layer, LayerSpec) and name in scope.arguments:
            raise Mistake(
                f"`{name}` is both an input and a layer", hint="rename the layer"
            )
        param = environment_of(scope).entry_of_param(name)
        if param and scope.kind != "losses":
            kind = "a layer" if isinstance(layer, LayerSpec) else "an input"
            is_argument = isinstance(layer, Node) and scope.module is not None
            raise Mistake(
                f"`{name}` is both {kind} and a param",
                position=(
                    scope.module.inputs[name] if scope.module and is_argument else None
                ),
                notes=(f"the param is at {param.position}",),
                hint="an expression could mean either; rename one",
            )

    def _member(
        self, scope: Scope, name: str, layer: LayerSpec, sources: list[Source]
    ) -> Node | Scope:
        if layer.class_name is None:
            raise Consequence()
        if scope.kind != "repeat":
            count = common_option(layer, "repeat", scope)
            if count is not None and scope.kind != "losses":
                return self._repeat(scope, name, layer, sources, count)
            if "shared" in layer.options:
                position = layer.options["shared"].position
                raise Mistake("`shared` needs `repeat`", position=position)
        class_name = self.edges.class_named(layer.class_name, scope)
        module = self.spec.modules.get(class_name)
        op = None if module else built_in(class_name)
        if module is None and op is None:
            hint = class_hint(class_name, [*CLASSES, *self.spec.modules])
            message = f"unknown class `{class_name}`"
            if class_name != layer.class_name:
                message += f", the value of the param `{layer.class_name}`"
            raise Mistake(message, hint=hint, position=layer.class_position)
        check_placement(scope, layer, op)
        if module is not None:
            return self._instance(scope, name, layer, sources, module)
        assert op is not None
        if op.name == "subnetwork":
            return self._subnetwork(scope, name, layer, sources)
        if op.name in NETWORKS:
            return self._control_flow(scope, name, layer, sources, op)
        node = self._node(scope, name, layer)
        self.edges.add_layer(node, op, sources, layer.options)
        return node

    def _node(self, scope: Scope, name: str, layer: LayerSpec) -> Node:
        node = self.graph.add(scope, (*scope.path, name), layer.position)
        node.spec = layer
        return node

    def _scope(
        self, kind: ScopeKind, parent: Scope, name: str, layer: LayerSpec
    ) -> Scope:
        if len(parent.path) >= limits.MAX_SCOPE_DEPTH:
            raise Mistake(
                f"layers are nested past the limit of {limits.MAX_SCOPE_DEPTH} levels"
            )
        path = (*parent.path, name)
        scope = Scope(kind, path, parent, parent.environment, parent.region, layer)
        self.graph.scopes.append(scope)
        return scope

    def _repeat(
        self,
        parent: Scope,
        name: str,
        layer: LayerSpec,
        sources: list[Source],
        count: int,
    ) -> Scope:
        position = layer.options["repeat"].value.position
        if count > limits.MAX_REPEAT:
            message = f"`repeat` is {count:,}, past its limit of {limits.MAX_REPEAT:,}"
            raise Mistake(message, position=position)
        if not sources:
            raise Mistake(
                "`repeat` needs `from`, the first instance's input", position=position
            )
        scope = self._scope("repeat", parent, name, layer)
        for index in range(count):
            self._add(scope, str(index), layer, sources)
            previous = Name(sources[0][0].position, (str(index),))
            sources = [(previous, scope), *sources[1:]]
        return scope

    def _instance(
        self,
        parent: Scope,
        name: str,
        layer: LayerSpec,
        sources: list[Source],
        module: ModuleSpec,
    ) -> Scope:
        around = [scope.module.name for scope in parent.outwards() if scope.module]
        if module.name in self.recursive:
            raise Consequence()
        if module.name in around:
            cycle = [module.name, *around[: around.index(module.name) + 1]]
            self.recursive.update(cycle)
            message = f"`{module.name}` contains itself: {' -> '.join(reversed(cycle))}"
            raise Mistake(message, position=layer.class_position)
        scope = self._scope("module", parent, name, layer)
        scope.environment = instance_environment(scope, layer, module, self.edges)
        scope.module = module
        self._bind(scope, list(module.inputs), sources, layer)
        self.queue.append((scope, module.network))
        return scope

    def _bind(
        self, scope: Scope, names: list[str], sources: list[Source], layer: LayerSpec
    ) -> None:
        if len(names) != len(sources):
            given = layer.options.get("from", layer)
            raise Mistake(
                f"`{layer.class_name}` takes {quoted_list(names) or 'no inputs'}, "
                f"but `from` has {len(sources) or 'none'}",
                hint=(
                    "`concat(a, b)` joins two into one"
                    if len(names) == 1 < len(sources)
                    else None
                ),
                position=given.position,
            )
        for name, (expr, where) in zip(names, sources, strict=True):
            node = self.graph.add(scope, (*scope.path, name), expr.position)
            self._check_name(scope, name, node)
            scope.members[name] = scope.arguments[name] = node
            self.edges.add_argument(node, (expr, where))

    def _subnetwork(
        self, parent: Scope, name: str, layer: LayerSpec, sources: list[Source]
    ) -> Scope:
        declared = CLASSES["subnetwork"].options
        for entry in layer.options.values():
            if entry.name not in declared and entry.name not in COMMON_OPTIONS:
                raise unknown_option(entry, "subnetwork", declared)
        names = list(declared["inputs"].default) if sources else []
        if "inputs" in layer.options:
            given = layer.options["inputs"].value
            items = given.items if isinstance(given, ListExpr) else (given,)
            names = [str(item) if isinstance(item, Name) else "" for item in items]
            if not all(n.isidentifier() for n in names) or len(set(names)) < len(names):
                message = "`inputs` must be a list of different names"
                raise Mistake(message, position=given.position)
        scope = self._scope("subnetwork", parent, name, layer)
        self._bind(scope, names, sources, layer)
        self.queue.append((scope, layer.networks["network"]))
        return scope

    def _control_flow(
        self,
        parent: Scope,
        name: str,
        layer: LayerSpec,
        sources: list[Source],
        op: LayerClass,
    ) -> Scope:
        if sources:
            raise Mistake(
                f"`{op.name}` takes no `from`: its layers see the layers around it",
                hint=(
                    "`rec_unstack` reads one step of a sequence"
                    if op.opens == "loop"
                    else None
                ),
                position=layer.options["from"].position,
            )
        control = self.graph.add(parent, (*parent.path, name), layer.position)
        control.is_result = False
        done = self.graph.add(parent, control.layer, layer.position, DONE)
        inner_options = ("end", "default", "search_outputs")
        entries: Mapping[str, Entry] = {
            key: entry
            for key, entry in layer.options.items()
            if key not in inner_options or key not in op.options
        }
        self.edges.add_layer(control, op, [], entries)
        if op.opens == "loop":
            scope = self._scope("loop", parent, name, layer)
            scope.region = Region("loop", scope, parent.region, control, done)
            if "end" in layer.options:
                end = layer.options["end"].value
                scope.region.end = self.edges.part_for(end, scope, (*scope.path, "end"))
            for key, expr in _search_outputs(layer).items():
                path = (*scope.path, key)
                scope.region.along[key] = self.edges.part_for(expr, scope, path)
            self.queue.append((scope, layer.networks["network"]))
            control.leaves = scope.region
            return scope
        scope = self._scope("branches", parent, name, layer)
        for key in NETWORKS[op.name]:
            side = scope.members[key] = self._scope("branch", scope, key, layer)
            side.spec = None
            kind = op.opens or "rows"
            side.region = Region(
                kind, side, parent.region, control, done, key == "then"
            )
            self.queue.append((side, layer.networks[key]))
        return scope

    def _read_state_shapes(self) -> None:
        for node in [n for n in self.graph.nodes if n.op is PREV and n.given]:
            entry, scope = node.given.pop("shape")
            try:
                self.edges.read(node, entry, COMMON_OPTIONS["shape"], scope)
            except Mistake as mistake:
                self.edges.fail(node, mistake)
        self.edges.run()

    def _close_regions(self) -> None:
        for node in self.graph.nodes:
            if node.region is None:
                continue
            node.needs.append(node.region.control)
            node.region.done.needs.append(node)
            loop = node.loop
            if node.op is CHOICE and loop:
                if loop.choice or node.region is not loop or loop.parent:
                    mistake = Mistake(
                        "a loop has one `choice` at most"
                        if loop.choice
                        else "`choice` must be in an outermost loop, and in no branch"
                    )
                    self.edges.fail(node, mistake)
                else:
                    loop.choice = node
                    self.graph.searches[loop.scope.name] = loop


def _search_outputs(layer: LayerSpec) -> dict[str, Expr]:
    entry = layer.options.get("search_outputs")
    if entry is None:
        return {}
    given = entry.value
    if isinstance(given, MappingExpr):
        return {name: each.value for name, each in given.entries.items()}
    items = given.items if isinstance(given, ListExpr) else (given,)
    for item in items:
        if not isinstance(item, Name) or item.prev or item.base:
            hint = "for an expression, write a mapping: `{name: expression}`"
            message = "`search_outputs` must list layer names"
            raise Mistake(message, hint=hint, position=item.position)
    return {str(item).replace(".", "_"): item for item in items}
