"""Pass 1: gives every layer of every instance a node, and then its edges."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from functools import partial
from typing import Any

from codegen.diagnostics import Mistake, did_you_mean, quoted_list
from codegen.graph.edges import Edges, Source, sources_of
from codegen.graph.lookup import find_first, member_of, unknown_layer
from codegen.graph.nodes import DONE, INPUT, PREV, Graph, Node, Region, Scope, ScopeKind
from codegen.graph.options import read_option, unknown_option
from codegen.graph.report import Consequence, Report
from codegen.graph.values import Environment, Lazy
from codegen.layers import CLASSES, LayerClass
from codegen.layers.declaration import Option
from codegen.layers.kinds import NEW_DIM
from codegen.layers.structure import COMMON_OPTIONS
from codegen.spec.limits import MAX_LAYERS, MAX_REPEAT
from codegen.spec.syntax import (
    Constant,
    Entry,
    LayerSpec,
    ListExpr,
    ModuleSpec,
    Name,
    NetworkSpec,
    Spec,
)

MAX_SCOPE_DEPTH = 40
# The networks that a class holds, and whether it must have each.
_NETWORKS = {
    "subnetwork": ("network",),
    "rec": ("network",),
    "if": ("then",),
    "if_else": ("then", "else"),
    "cond": ("then", "else"),
}


def resolve(spec: Spec, report: Report) -> Graph:
    return _Resolver(spec, report).run()


class _Resolver:
    def __init__(self, spec: Spec, report: Report) -> None:
        self.spec, self.report = spec, report
        environment = Environment(spec.params, spec.dims, report)
        self.graph = Graph(spec, Scope("root", (), None, environment))
        self.edges = Edges(self.graph, report)
        self.queue: deque[tuple[Scope, NetworkSpec]] = deque()
        self.count = 0

    def run(self) -> Graph:
        graph, root, spec = self.graph, self.graph.root, self.spec
        root.environment.check_all()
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
        self._find_shared_weights()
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
        self.count += 1
        if self.count > MAX_LAYERS:
            message = f"the network is past the limit of {MAX_LAYERS:,} layers in all"
            self.report.add(Mistake(message), layer.position, scope)
            self.report.raise_if_any()
        try:
            self._check_name(scope, name, layer)
            scope.members[name] = self._member(scope, name, layer, sources)
        except Mistake as mistake:
            self.report.add(mistake, layer.position, scope)
            scope.members[name] = self._node(scope, name, layer)

    def _check_name(self, scope: Scope, name: str, layer: LayerSpec | Node) -> None:
        if isinstance(layer, LayerSpec) and name in scope.arguments:
            raise Mistake(
                f"`{name}` is both an input and a layer", hint="rename the layer"
            )
        param = scope.environment.entry_of_param(name)
        if param and scope.kind != "losses":
            raise Mistake(
                f"`{name}` is both a layer and a param",
                notes=(f"the param is at {param.position}",),
                hint="an expression could mean either; rename one",
            )

    def _member(
        self, scope: Scope, name: str, layer: LayerSpec, sources: list[Source]
    ) -> Node | Scope:
        if layer.class_name is None:
            raise Consequence()
        if scope.kind != "repeat":
            count = self._common(layer, "repeat", scope)
            if count is not None and scope.kind != "losses":
                return self._repeat(scope, name, layer, sources, count)
            if "shared" in layer.options:
                position = layer.options["shared"].position
                raise Mistake("`shared` needs `repeat`", position=position)
        module = self.spec.modules.get(layer.class_name)
        op = None if module else self.edges.find_class(layer.class_name, scope)
        if module is None and op is None:
            hint = did_you_mean(layer.class_name, [*CLASSES, *self.spec.modules])
            message = f"unknown class `{layer.class_name}`"
            raise Mistake(message, hint=hint, position=layer.class_position)
        _check_placement(scope, layer, op)
        if module is not None:
            return self._instance(scope, name, layer, sources, module)
        assert op is not None
        if op.name == "subnetwork":
            return self._subnetwork(scope, name, layer, sources)
        if op.name in _NETWORKS:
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
        if len(parent.path) >= MAX_SCOPE_DEPTH:
            raise Mistake(
                f"layers are nested past the limit of {MAX_SCOPE_DEPTH} levels"
            )
        path = (*parent.path, name)
        scope = Scope(kind, path, parent, parent.environment, parent.region, layer)
        self.graph.scopes.append(scope)
        return scope

    def _common(self, layer: LayerSpec, option: str, scope: Scope) -> Any:
        entry, declared = layer.options.get(option), COMMON_OPTIONS[option]
        if entry is None:
            return declared.default
        return read_option(entry, declared, scope.environment, None)

    def _repeat(
        self,
        parent: Scope,
        name: str,
        layer: LayerSpec,
        sources: list[Source],
        count: int,
    ) -> Scope:
        position = layer.options["repeat"].value.position
        if isinstance(count, Lazy):
            raise Mistake("`repeat` cannot depend on `dim_of`", position=position)
        if count > MAX_REPEAT:
            message = f"`repeat` is {count:,}, past its limit of {MAX_REPEAT:,}"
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
        if module.name in around:
            cycle = [module.name, *around[: around.index(module.name) + 1]]
            message = f"`{module.name}` contains itself: {' -> '.join(reversed(cycle))}"
            raise Mistake(message, position=layer.class_position)
        scope = self._scope("module", parent, name, layer)
        scope.environment = self._environment(scope, layer, module)
        self._bind(scope, list(module.inputs), sources, layer)
        scope.module = module
        scope.environment.check_all()
        self.queue.append((scope, module.network))
        return scope

    def _environment(
        self, scope: Scope, layer: LayerSpec, module: ModuleSpec
    ) -> Environment:
        assert scope.parent
        outer, root = scope.parent.lexical, self.graph.root.environment
        environment = Environment(
            module.params, module.dims, self.report, root, scope.path
        )
        environment.find_node = partial(
            self.edges.node_for, scope=scope, layer=scope.path
        )
        find_node = partial(self.edges.node_for, scope=outer, layer=scope.path)
        settable = {**module.params, **module.dims}
        for entry in settable.values():
            if entry.name in COMMON_OPTIONS:
                message = (
                    f"`{entry.name}` is an option of every layer; choose another name"
                )
                raise Mistake(message, position=entry.position)
            has_no_value = (
                isinstance(entry.value, Constant) and entry.value.value is None
            )
            if (
                has_no_value
                and entry.name in module.dims
                and entry.name not in layer.options
            ):
                raise Mistake(f"`{module.name}` needs `{entry.name}`")
        for entry in layer.options.values():
            if entry.name in settable:
                value = outer.environment.evaluate(entry.value, find_node)
                environment.override(entry, value)
            elif entry.name not in COMMON_OPTIONS:
                raise unknown_option(entry, module.name, settable)
        return environment

    def _bind(
        self, scope: Scope, names: list[str], sources: list[Source], layer: LayerSpec
    ) -> None:
        if len(names) != len(sources):
            given = layer.options.get("from", layer)
            raise Mistake(
                f"`{layer.class_name}` takes {quoted_list(names) or 'no inputs'}, "
                f"but `from` has {len(sources)}",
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
                    if op.name == "rec"
                    else None
                ),
                position=layer.options["from"].position,
            )
        control = self.graph.add(parent, (*parent.path, name), layer.position)
        control.is_result = False
        done = self.graph.add(parent, control.layer, layer.position, DONE)
        inner_options = ("end", "default")
        entries: Mapping[str, Entry] = {
            key: entry
            for key, entry in layer.options.items()
            if key not in inner_options or key not in op.options
        }
        self.edges.add_layer(control, op, [], entries)
        if op.name == "rec":
            scope = self._scope("loop", parent, name, layer)
            scope.region = Region("loop", scope, parent.region, control, done)
            if "end" in layer.options:
                end = layer.options["end"].value
                scope.region.end = self.edges.node_for(end, scope, (*scope.path, "end"))
            self.queue.append((scope, layer.networks["network"]))
            control.leaves = scope.region
            return scope
        scope = self._scope("branches", parent, name, layer)
        for key in _NETWORKS[op.name]:
            side = scope.members[key] = self._scope("branch", scope, key, layer)
            side.spec = None
            kind = "cond" if op.name == "cond" else "rows"
            side.region = Region(kind, side, parent.region, control, done, key == "then")  # type: ignore[arg-type]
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
            if node.op and node.op.name == "choice" and loop:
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

    def _find_shared_weights(self) -> None:
        """Reads the options that say where a layer's weights are, and if they train."""
        for scope in (self.graph.root, *self.graph.scopes):
            for name, member in scope.members.items():
                member.weights_path = (*scope.weights_path, name)
                member.frozen = scope.frozen
                try:
                    if member.spec and scope.kind != "repeat":
                        self._place_weights(scope, member, member.spec)
                    elif (
                        member.spec
                        and name != "0"
                        and self._common(member.spec, "shared", scope)
                    ):
                        self.graph.sharers[member] = scope.members["0"]
                except Mistake as mistake:
                    assert member.spec
                    self.report.add(mistake, member.spec.position, scope)

    def _place_weights(
        self, scope: Scope, member: Node | Scope, layer: LayerSpec
    ) -> None:
        member.frozen |= not self._common(layer, "trainable", scope)
        old_name = self._common(layer, "checkpoint_name", scope)
        if old_name is not None:
            parts = old_name.split(".")
            if not all(part.isidentifier() or part.isdecimal() for part in parts):
                raise Mistake(
                    "`checkpoint_name` must be a layer's name, or names joined by dots",
                    position=layer.options["checkpoint_name"].value.position,
                )
            member.weights_path = (*scope.weights_path, *parts)
        entry = layer.options.get("weights_of")
        if entry is None:
            return
        if not isinstance(entry.value, Name) or entry.value.prev:
            raise Mistake(
                "`weights_of` must name a layer", position=entry.value.position
            )
        owner = find_first(entry.value, scope)
        if owner is None:
            raise unknown_layer(entry.value, scope)
        for part in entry.value.parts[1:]:
            if isinstance(owner, Node):
                message = f"`{owner.name}` has no layers inside it"
                raise Mistake(message, position=entry.value.position)
            owner = member_of(owner, part)
        self.graph.sharers[member] = owner


def _check_placement(scope: Scope, layer: LayerSpec, op: LayerClass | None) -> None:
    """Checks the keys of a layer that only some classes, or some places, allow."""
    wanted = _NETWORKS.get(op.name, ()) if op else ()
    for key, network in layer.networks.items():
        if key not in wanted:
            hint = "use `class: if_else`, or `default`" if wanted == ("then",) else None
            message = f"`{layer.class_name}` has no `{key}`"
            raise Mistake(message, hint=hint, position=network.position)
    missing = [key for key in wanted if key not in layer.networks]
    if missing:
        raise Mistake(f"`{layer.class_name}` needs {quoted_list(missing)}")
    for key in ("initial", "shape"):
        is_own = op is not None and key in op.options
        if (
            key in layer.options
            and not is_own
            and not (scope.region and scope.region.loop)
        ):
            raise Mistake(
                f"`{key}` describes a state for `prev:`, but this layer is in no loop",
                position=layer.options[key].position,
            )
    is_loss = op is not None and op.family == "losses"
    if is_loss != (scope.kind == "losses"):
        raise Mistake(
            (
                f"`{layer.class_name}` is a loss, so it belongs under `losses`"
                if is_loss
                else f"`{layer.class_name}` is no loss"
            ),
            hint=(
                None
                if is_loss
                else "`{class: loss, from: EXPR}` makes any expression one"
            ),
            position=layer.class_position,
        )
