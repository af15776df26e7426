"""What the lowering of one node works with."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from codegen.dims import Dim, TensorType, as_dim
from codegen.dims.formula import leaves, of_atom
from codegen.dims.tensor_type import as_number
from codegen.ir.nodes import Node, Region
from codegen.ir.weights import named_weights
from codegen.pycode.build import call, infix
from codegen.pycode.tree import Expression
from codegen.returnn.target import formulas
from codegen.returnn.target.formulas import Formula, Operand, Source
from codegen.returnn.target.lowering import Lowering
from codegen.returnn.target.lowering import Value as Value
from codegen.returnn.target.net import Call, Claim, Layer, Net, PathOf, Previous
from codegen.returnn.target.support import refusal
from codegen.returnn.target.variables import Variable

# The formulas for which a reader of net dicts expects another class than `eval`.
_FIRST, _SECOND = call("source", 0), call("source", 1)
_OWN_LAYERS: dict[Expression, dict[str, str]] = {
    infix(_FIRST, "+", _SECOND): {"class": "combine", "kind": "add"},
    infix(_FIRST, "*", _SECOND): {"class": "combine", "kind": "mul"},
    **{
        call(f"tf.{function}", _FIRST): {
            "class": "activation",
            "activation": function.removeprefix("nn."),
        }
        for function in ("nn.relu", "nn.gelu", "nn.swish", "sigmoid", "tanh")
    },
}


def without_none(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


class Op:
    """A node, and the net that gets its layers.

    A layer's `role` goes into its name, unless it turns out to be the node's result.
    An option whose value is None is left out.
    """

    def __init__(self, lowering: Lowering, node: Node, net: Net) -> None:
        self.lowering, self.node, self.net = lowering, node, net
        self.options, self.type = node.options, node.type
        self.types = node.facts.inputs
        self.stepwise = node.facts.stepwise
        self.stem = node.layer[-1]
        self.made: list[Layer] = []

    @property
    def path(self) -> PathOf:
        return PathOf(tuple(self.node.name.split(".")))

    def layer(
        self, role: str, class_name: str, source: Any = None, **options: Any
    ) -> Layer:
        if isinstance(source, list) and len(source) == 1:
            (source,) = source
        head = {"class": class_name, "from": source}
        wish = f"{self.stem}_{role}"
        layer = self.net.add(wish, without_none(head | options), Claim.PART)
        self.made.append(layer)
        return layer

    def block(
        self, role: str, function: str, *arguments: Any, **keywords: Any
    ) -> Layer:
        """A layer that a building block makes."""
        layer = self.layer(role, "")
        layer.options = {}
        layer.block = Call(function, arguments, without_none(keywords))
        return layer

    def evaluate(
        self, role: str, formula: Formula, dtype: str, sparse: Dim | None = None
    ) -> Layer:
        """An `eval` layer. RETURNN takes its dtype from the sources, unless told."""
        sources = formula.sources
        known = [(s.layer if isinstance(s, Previous) else s).type for s in sources]
        out_type: dict[str, Any] = {}
        if not sources:
            out_type["dim_tags"] = []
        if not sources or any(x is None or x.dtype != dtype for x in known):
            out_type["dtype"] = dtype
        if sparse or any(x is not None and x.sparse for x in known):
            out_type["sparse_dim"] = sparse
        layer = self.layer(
            role,
            "eval",
            sources,
            eval=(formula if sources else formulas.apply("tf.identity", formula)).text,
            out_type=out_type or None,
        )
        if not out_type and formula.numbered in _OWN_LAYERS:
            del layer.options["eval"]
            layer.options |= _OWN_LAYERS[formula.numbered]
        ranks = [set(x.dims) for x in known if x is not None]
        is_outer_product = set().union(*ranks) not in ranks
        # RETURNN finds the dims on a cycle by trial, and its first tries lack some.
        if sources[1:] and (
            (ranks[1:] and is_outer_product) or self.node in self.lowering.after_states
        ):
            layer.options["allow_broadcast_all_sources"] = True
        layer.type = TensorType(tuple(set().union(*ranks)), dtype, sparse)
        return layer

    def result(self, formula: Formula) -> Layer:
        """The node's result, from a formula that cannot be a part of another."""
        return self.evaluate(
            self.node.class_name, formula, self.type.dtype, self.type.sparse
        )

    def operand(self, index: int = 0) -> Formula:
        """An input as a part of a formula, with the dims and the dtype that the rule saw."""
        source, wanted = self.node.inputs[index], self.types[index]
        if source.type.constant is not None:
            return formulas.number(source.type.constant, wanted.dtype)
        value = self.lowering.values[source]
        if source.type.dims != wanted.dims:
            value = self.renamed(self.lowering.source(source), source.type, wanted)
        if source.type.dtype != wanted.dtype:
            return formulas.cast(value, wanted.dtype)
        return formulas.as_formula(value)

    def input(self, index: int = 0, *, as_numbers: bool = False) -> Source:
        """An input as a layer. RETURNN does no arithmetic on labels: see `as_numbers`."""
        source, wanted = self.node.inputs[index], self.types[index]
        if source.type.constant is not None:
            return self.constant(source.type.constant, wanted.dtype)
        if source.type.dtype != wanted.dtype or (as_numbers and source.type.sparse):
            sparse = None if as_numbers or wanted.is_float else wanted.sparse
            return self.evaluate("cast", self.operand(index), wanted.dtype, sparse)
        return self.renamed(self.lowering.source(source), source.type, wanted)

    def tensor(self, option: str) -> Source:
        return self.input(self.node.slots[option])

    def own_dim(self, role: str, size: int) -> Dim:
        """A static dim that only this target needs."""
        path = f"{self.node.name}.{role}"
        return as_dim(size).named(path, self.node.position, path)

    def constant(self, value: bool | int | float, dtype: str) -> Layer:
        value = as_number(value, dtype)
        layer = self.layer("constant", "constant", value=value, dtype=dtype)
        layer.type = TensorType((), dtype)
        return layer

    def renamed(self, source: Source, old: TensorType, new: TensorType) -> Source:
        pairs = [(a, b) for a, b in zip(old.dims, new.dims, strict=True) if a != b]
        if not pairs:
            return source
        layer = self.layer("renamed", "reinterpret_data", source, set_dim_tags=pairs)
        layer.type = old.with_dims(new.dims)
        return layer

    def expanded(self, source: Source, x: TensorType, dims: Iterable[Dim]) -> Source:
        """`source`, which is an `x`, repeated along those of `dims` that it lacks."""
        for dim in sorted(dims, key=lambda dim: dim.kind != "batch"):
            if dim.kind == "batch" and dim not in x.dims and self._backward_loop:
                # There, what follows from `step_index` may have gained the batch already.
                rows = self.lengths(self._backward_loop.dim)
                same = formulas.following(rows, source)
                source = self.evaluate("each_row", same, x.dtype, x.sparse)
                source.type = x = x.with_dims((*x.dims, dim))
            elif dim not in x.dims:
                if dim.is_dynamic:
                    extra = self.carriers(dim)
                    source = self.layer(
                        "with_lengths", "copy", source, extra_deps=extra
                    )
                is_feature = dim.is_static and not x.sparse
                axis = "feature" if is_feature else "spatial"
                source = self.layer(
                    "expanded", "expand_dims", source, axis=axis, dim=dim
                )
                source.type = x = x.with_dims((*x.dims, dim))
        return source

    @property
    def _backward_loop(self) -> Region | None:
        loops = (region for region in self._regions if region.kind == "loop")
        return next((x for x in loops if x.control.options["direction"] == -1), None)

    @property
    def _regions(self) -> list[Region]:
        """The loops and branches that the net is in."""
        region = self.net.scope.region
        return list(region.outwards()) if region else []

    def carriers(self, dim: Dim) -> list[Source]:
        """Layers from which RETURNN can find the lengths of a dim."""
        if dim.is_static:
            return []
        values, visible = self.lowering.values, (None, *self._regions)
        # Only the layer that has made a copy of a dim gives it lengths.
        for node in (*self.node.inputs, *self.node.needs, *(values if dim.tag else ())):
            value = values.get(node)
            if (
                isinstance(value, Layer)
                and node.region in visible
                and dim in node.type.dims
            ):
                return [value]
        found: list[Source] = []
        for atom in dict.fromkeys(a for a in leaves(dim.formula) if a[0] == "length"):
            origin = self.lowering.origins.get(of_atom(atom))
            if origin is None or dim.tag:
                raise refusal(f"way to find the lengths of `{dim}` here")
            found.append(origin)
            self.lowering.giving_lengths.add(origin)
        return found

    def lengths(
        self, dim: Dim, source: Source | None = None, role: str = "length"
    ) -> Layer:
        sources = source or self.carriers(dim)
        layer = self.layer(role, "length", sources, axis=dim)
        layer.type = TensorType((dim.batch,) if dim.batch else (), "int32")
        return layer

    def length(self, dim: Dim, source: Source | None = None) -> Operand:
        """For a formula: the size of a static dim, or the lengths of a dynamic one."""
        return dim.size or self.lengths(dim, source)

    def positions(self, dim: Dim, source: Source | list[Source] | None = None) -> Layer:
        sources = [] if dim.is_static else source or self.carriers(dim)
        layer = self.layer("position", "range_in_axis", sources, axis=dim)
        layer.type = TensorType((dim,), "int32")
        return layer

    def step(self) -> Layer:
        """The number of steps that the innermost loop has taken."""
        assert self.node.loop is not None
        return self.lowering.net_of(self.node.loop.scope).step()

    def each_step(self, index: int = 0) -> Source:
        """An input that RETURNN sees at each step, even if it is always the same."""
        source, x = self.input(index), self.types[index]
        if self.node.loop is None or self.lowering.varies(self.node, index):
            return source
        return self.repeated(source, x, self.lowering.net_of(self.node.loop.scope))

    def repeated(self, source: Source, x: TensorType, unit: Net) -> Layer:
        """`source` as something that depends on the step, and so stays in the loop."""
        same = formulas.following(unit.step(), source)
        return self.evaluate("each_step", same, x.dtype, x.sparse)

    def sequence(self) -> Source:
        """The input of a sequence layer, with the batch dim that its state needs."""
        source = self.each_step() if self.stepwise else self.input()
        batch = self.type.batch
        return self.expanded(source, self.types[0], [batch] if batch else [])

    def feature(self, index: int = 0) -> Dim:
        return self.types[index].static_dims[-1]

    def in_dim(self, index: int = 0) -> Dim | None:
        """The feature dim, where RETURNN could take another for it."""
        return self.feature(index) if self.types[index].static_dims[1:] else None

    def holds(
        self, layer: Layer, names: Mapping[str, str], order: tuple[int, ...] = ()
    ) -> Layer:
        """Notes that a layer has the variables that `names` gives for our weights."""
        owner = self.node.tied if self.node.tied and "weight" in names else self.node
        if self.node.changes:
            raise refusal("`lora`, `weight_noise` or `weight_dropout`")
        layer.weights_path = owner.weights_path
        if owner.frozen and not self.net.scope.frozen:
            layer.options["trainable"] = False
        for path, weight, _ in named_weights(self.node):
            if weight.name in names:
                held = layer, Variable(names[weight.name], weight.shape, order)
                self.lowering.weights.setdefault(path, held)
        return layer
