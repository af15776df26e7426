"""The params and dims of one instance of a module."""

from __future__ import annotations

from functools import partial

from codegen.diagnostics import Mistake
from codegen.ir.nodes import Node, Scope
from codegen.layers.structure import COMMON_OPTIONS
from codegen.layers.tuning import TUNING_OPTIONS
from codegen.resolve.edges import Edges
from codegen.resolve.environment import Environment, environment_of
from codegen.resolve.options import unknown_option
from codegen.resolve.quoted_text import texts_of
from codegen.spec.shipped import is_shipped
from codegen.spec.syntax import Constant, Entry, LayerSpec, ModuleSpec


def instance_environment(
    scope: Scope, layer: LayerSpec, module: ModuleSpec, edges: Edges
) -> Environment:
    """The module's params and dims, with the values that `layer` gives them."""
    assert scope.parent
    outer = scope.parent.lexical
    *_, top = outer.outwards()
    root = environment_of(top)
    if is_shipped(module.position.source.name):
        root = root.without_names()  # so no name of the spec changes its meaning
    environment = Environment(
        module.params, module.dims, root.report, root.readings, root, scope.path
    )
    environment.find_node = partial(edges.part_for, scope=scope, layer=scope.path)
    find_node = partial(edges.part_for, scope=outer, layer=scope.path)
    settings = _settings(layer, module)

    def evaluate() -> list[tuple[Node, ...]]:
        environment.forget()
        for entry in settings:
            value = environment_of(outer).evaluate_or_text(entry.value, find_node)
            environment.override(
                entry, value, texts_of(entry.value, environment_of(outer))
            )
        environment.check_all()
        return [value.nodes for value in environment.waiting()]

    if module.params or module.dims:
        root.readings.take(evaluate)
    return environment


def _settings(layer: LayerSpec, module: ModuleSpec) -> list[Entry]:
    """The options of an instance that set its module's params and dims."""
    settable = {**module.params, **module.dims}
    for entry in settable.values():
        if entry.name in COMMON_OPTIONS and entry.name not in TUNING_OPTIONS:
            message = f"`{entry.name}` is an option of every layer; choose another name"
            raise Mistake(message, position=entry.position)
        has_no_value = isinstance(entry.value, Constant) and entry.value.value is None
        if (
            has_no_value
            and entry.name in module.dims
            and entry.name not in layer.options
        ):
            note = f"this dim has no default at {entry.position}"
            raise Mistake(f"`{module.name}` needs `{entry.name}`", notes=(note,))
    for entry in layer.options.values():
        if entry.name not in settable and entry.name not in COMMON_OPTIONS:
            raise unknown_option(entry, module.name, settable)
    return [entry for entry in layer.options.values() if entry.name in settable]
