"""What there is to say about each layer of a model, in a form that two can compare."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from codegen.dims import Dim
from codegen.ir.nodes import COPY, INPUT, MERGE, PREV, STACK, Node, Path, Scope
from codegen.ir.weights import named_weights
from codegen.layers.kinds import NewDim, Slot
from codegen.layers.tuning import TUNING_OPTIONS, Lora
from codegen.resolve.options import common_option, tuning_option
from codegen.views.layer_tree import (
    Layer,
    LayerTree,
    is_argument,
    is_layer,
    without_activation,
    without_layer_drop,
)
from codegen.views.notation import (
    Expressions,
    class_text,
    mapping_text,
    option_text,
    path_from,
    value_text,
    without_indices,
    written_options,
)


class Fact(NamedTuple):
    """`text` is what a reader sees. `meaning` is equal after a cosmetic edit."""

    text: str
    meaning: Hashable


def general_name(path: Path) -> str:
    """One name for a layer in all instances of a `repeat`."""
    return without_indices(".".join(path))


class Facts:
    """The facts of one model's layers.

    A meaning stops at the layers that both models have, so a change is not blamed on
    all that follows it. It looks through the others, so that renaming a layer without
    weights, or cutting an expression in two, changes no meaning.

    Args:
        common: For each layer or argument that both models have, its name in the old.
        numbers: Numbers the meanings of both models, which would otherwise nest deeply.
    """

    def __init__(
        self, tree: LayerTree, common: dict[str, str], numbers: dict[Hashable, int]
    ) -> None:
        self.tree, self._common, self._numbers = tree, common, numbers
        self.meanings: dict[Node, int] = {}
        self._states: dict[Node, list[Node]] = {}
        for node in tree.nodes:
            self.meanings[node] = self._meaning(node)
            if node.back:
                self._states.setdefault(node.back, []).append(node)

    def of(self, layer: Layer) -> dict[str, Fact]:
        member = layer.member
        if isinstance(member, Scope):
            facts = dict(self._of_scope(layer, member))
        elif member.op is INPUT:
            facts = dict(self._of_input(member))
        else:
            facts = dict(self._of_operation(layer, member))
        if not layer.is_instance:
            facts.update(self._of_weights(layer))
        return facts

    def _of_input(self, node: Node) -> Iterator[tuple[str, Fact]]:
        x = node.type
        dims = ", ".join(value_text(dim, node.scope) for dim in x.dims)
        yield "shape", Fact(f"[{dims}]", tuple(map(self._input_dim, x.dims)))
        yield "dtype", _plain(x.dtype)
        if x.sparse:
            yield "sparse", Fact(value_text(x.sparse, node.scope), x.sparse.size)

    def _input_dim(self, dim: Dim) -> Hashable:
        """A size, or the first place among the inputs where these lengths appear."""
        return dim.size or min(
            (name, node.type.dims.index(dim))
            for name, node in self.tree.graph.inputs.items()
            if dim in node.type.dims
        )

    def _of_operation(self, layer: Layer, result: Node) -> Iterator[tuple[str, Fact]]:
        node, reader = without_activation(result), result.scope
        yield "class", _plain(class_text(node))
        if class_text(node) == "eval":
            yield "expr", Fact(
                Expressions(reader).definition(node), self.meanings[node]
            )
        else:
            count = len(node.inputs) - len(node.slots)
            yield from self._sources(layer, node.inputs[:count], reader)
            yield from self._options(node, reader)
        if node is not result:
            yield "activation", _plain(result.class_name)
        for state in self._states.get(result, []):
            yield "initial", self._tensor(state.inputs[0], reader)

    def _of_scope(self, layer: Layer, scope: Scope) -> Iterator[tuple[str, Fact]]:
        assert scope.parent is not None
        if scope.kind == "repeat":
            yield "repeat", _plain(str(len(scope.members)))
            return
        kind = "module" if scope.kind in ("module", "subnetwork") else layer.class_name
        yield "class", Fact(layer.class_name, kind)
        sources = [argument.inputs[0] for argument in scope.arguments.values()]
        yield from self._sources(layer, sources, scope.parent)
        if scope.kind == "subnetwork" and len(scope.arguments) > 1:
            paths = (general_name(node.layer) for node in scope.arguments.values())
            order = tuple(map(self._common.get, paths))
            yield "inputs", Fact(f"[{', '.join(scope.arguments)}]", order)
        if layer.control:
            yield from self._options(layer.control, scope.parent)
        if scope.kind == "loop" and scope.region and scope.region.end:
            yield "end", self._tensor(scope.region.end, scope)
        if scope.kind == "loop" and scope.region:
            for name, node in scope.region.along.items():
                yield f"search output {name}", self._tensor(node, scope)
        for merge in self.tree.merges(layer):
            if default := merge.tensor("default"):
                name = f"default of {merge.layer[-1]}"
                yield name, self._tensor(default, scope.parent)

    def _of_weights(self, layer: Layer) -> Iterator[tuple[str, Fact]]:
        member = layer.member
        scope = member.scope if isinstance(member, Node) else member.parent
        if member.spec is None or scope is None:
            return
        if not common_option(member.spec, "trainable", scope):
            yield "trainable", _plain("false")
        if common_option(member.spec, "shared", scope):
            yield "shared", _plain("true")
        for name, option in TUNING_OPTIONS.items():
            value = tuning_option(member, name)
            if value != option.default and name != "recompute":
                yield name, _plain(_tuning_text(value, scope))
        if owner := self.tree.graph.sharers.get(member):
            name = without_indices(owner.name)
            text = str(member.spec.options["weights_of"].text)
            yield "weights_of", Fact(text, self._common.get(name, name))
        kept = common_option(member.spec, "checkpoint_name", scope) or layer.path[-1]
        yield "checkpoint_name", _plain(kept)

    def _sources(
        self, layer: Layer, sources: list[Node], reader: Scope
    ) -> Iterator[tuple[str, Fact]]:
        if layer.is_instance and layer.parent and layer is not layer.parent.children[0]:
            return  # the first instance has them, as they are written
        facts = [self._tensor(source, reader) for source in sources]
        text = ", ".join(fact.text for fact in facts)
        if facts:
            meaning = tuple(fact.meaning for fact in facts)
            yield "from", Fact(f"[{text}]" if facts[1:] else text, meaning)

    def _options(self, node: Node, reader: Scope) -> Iterator[tuple[str, Fact]]:
        in_terms = []  # the tensors that an option such as `mask` reads
        for name, index in node.slots.items():
            fact = self._tensor(node.inputs[index], reader)
            if isinstance(name, Slot):
                in_terms.append((name.partition(".")[0], fact.meaning))
            else:
                yield name, fact
        written, settled = written_options(node), dict(_settled_options(node))
        for name, value in node.given.items():
            meaning = settled.get(name, repr(None))
            if meaning == repr(None) and value is not None:
                meaning = tuple(settled.items())  # the rule has put it in other terms
            meaning = meaning, *(x for option, x in in_terms if option == name)
            is_open = name not in written and value is None
            yield name, Fact("default" if is_open else option_text(node, name), meaning)

    def _tensor(self, node: Node, reader: Scope) -> Fact:
        return Fact(Expressions(reader).operand(node), self._operand(node, reader))

    def _operand(self, node: Node, reader: Scope) -> int:
        node = without_layer_drop(node)
        name = self._common.get(general_name(node.layer))
        is_named = is_layer(node) or is_argument(node)
        if name and is_named and node.type.constant is None:
            indices = [part for part in path_from(node, reader) if part.isdecimal()]
            return self._number((name, *indices))
        # An argument that nothing reads has no meaning yet, and needs none.
        return self.meanings.get(node, -1)

    def _meaning(self, node: Node) -> int:
        if node.type.constant is not None:
            return self._number(("number", node.type.constant))
        inputs = [
            s
            for s in node.inputs
            if node.op is not MERGE or s is not node.tensor("default")
        ]
        operands = [self._operand(source, node.scope) for source in inputs]
        if node.op is COPY:
            return operands[0]
        if node.op is PREV and node.back:
            # The initial value is a fact of the layer, and its meaning is not known yet.
            name = general_name(node.back.layer)
            return self._number(("prev", self._common.get(name, name)))
        weights = [(path, trains) for path, _, trains in named_weights(node)]
        options = () if node.op in (STACK, INPUT) else _settled_options(node)
        return self._number(
            (node.class_name, *operands, *node.slots, *options, *weights)
        )

    def _number(self, meaning: Hashable) -> int:
        return self._numbers.setdefault(meaning, len(self._numbers))


def _tuning_text(value: Any, scope: Scope) -> str:
    if not isinstance(value, Lora):
        return value_text(value, scope)
    return mapping_text(value._asdict().items(), scope)


def _plain(text: str) -> Fact:
    return Fact(text, text)


def _settled_options(node: Node) -> list[tuple[str, Hashable]]:
    """The options as inference left them, without the names of dims."""
    assert node.op is not None
    declared = node.op.options

    def nameless(name: str, value: Any) -> Hashable:
        if isinstance(value, tuple):
            return tuple(nameless(name, item) for item in value)
        if not isinstance(value, Dim):
            return repr(value)
        kind = declared[name].kind if name in declared else None
        if not (value.is_static and isinstance(getattr(kind, "item", kind), NewDim)):
            for index, x in enumerate(node.facts.inputs):
                if value in x.dims:
                    return index, x.dims.index(value)
        return repr(value.size) if value.is_static else str(value)

    options = {**node.options, **node.facts.hashed}
    order = [*(n for n in declared if n in options), *sorted(options.keys() - declared)]
    return [(name, nameless(name, options[name])) for name in order]
