"""What the lowerer of one layer class works with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any

from codegen.dims import BEAM, Dim
from codegen.dims.tensor_type import layout
from codegen.ir.nodes import INPUT, Node
from codegen.layers.initializers import (
    FAN_IN_UNIFORM,
    GLOROT_UNIFORM,
    FanUniform,
    Initializer,
)
from codegen.lowering.context import MethodContext
from codegen.lowering.cursor import Cursor
from codegen.lowering.frames import Frame
from codegen.lowering.references import (
    Member,
    OwnInitializer,
    Setting,
    Variable,
    WeightsPath,
)
from codegen.lowering.table import Table
from codegen.lowering.values import Value, dtype_code
from codegen.pycode.build import call, infix, method, tree
from codegen.pycode.tree import Expression, Name
from codegen.spec import syntax

# A result: code that is laid out as `op.dims`, or a `Value` with its axes in any order.
Code = Expression | Value
# One that only opens a loop or branches gives None.
Lowerer = Callable[["Op"], Code | None]

SHARED: Table[Lowerer] = Table("shared")
lowers = SHARED.lowers
STREAM = method(OwnInitializer(), "stream")


class Op(Cursor):
    """One node, on its way to statements.

    Its tensors may have more dims than its shape rule saw: the optimiser adds a loop's
    steps, and search adds the beam. Padding is finite, but need not be zero.
    """

    def __init__(self, context: MethodContext, frame: Frame, node: Node) -> None:
        phase = context.program.phases.get(node, ())
        super().__init__(frame, node.scope, node.layer, phase)
        self.context, self.model, self.node = context, context.model, node
        self.options = node.options
        self.dims, self.dtype = node.type.layout, node.type.dtype
        self._streams: tuple[int, ...] = ()

    @cached_property
    def operands(self) -> list[Value]:
        """The inputs as the shape rule left them. Numbers stay Python numbers."""
        views = zip(self.node.inputs, self.node.facts.inputs, strict=False)
        return [self.value(source).viewed_as(view) for source, view in views]

    @property
    def inputs(self) -> list[Value]:
        """The tensors of `from`."""
        count = len(self.operands) - len(self.node.slots)
        return [operand.as_tensor() for operand in self.operands[:count]]

    @property
    def x(self) -> Value:
        return self.operands[0].as_tensor()

    def tensor(self, option: str) -> Value | None:
        slot = self.node.slots.get(option)
        return None if slot is None else self.operands[slot].as_tensor()

    @property
    def training(self) -> Expression:
        return self.context.training

    def new_dim(self, *old: Dim) -> Dim:
        """The dim that the result has in place of these of the input."""
        (dim,) = (dim for dim in self.dims if dim not in self.x.without(*old))
        return dim

    def option(self, name: str) -> Expression:
        """An option's value as code. A dim gives its size."""
        value, param = self.options[name], self._param_of(name)
        if isinstance(value, Dim):
            return self.size(value, param)
        if isinstance(value, Initializer):
            return _initializer(value)
        return Setting(value, param or name)

    def _param_of(self, option: str) -> str:
        """The name of the param that an option is set to, if it is."""
        entry = self.node.entries.get(option)
        if entry is None or not isinstance(entry.value, syntax.Name):
            return ""
        name = str(entry.value)
        return name if self.scope.environment.entry_of_param(name) else ""

    def changed(self, *names: str) -> dict[str, Expression]:
        """Those of these options that are not at their default, as keywords."""
        assert self.node.op is not None
        defaults = self.node.op.defaults
        return {
            name: self.option(name)
            for name in names
            if name not in defaults or self.options[name] != defaults[name]
        }

    def let(self, role: str, value: Value) -> Value:
        """A variable for a value that the code uses more than once."""
        if value.constant is not None or isinstance(value.code, Variable):
            return value
        return self.define((*self.path, role), value, is_part=True)

    def masked(
        self, value: Value, dims: Sequence[Dim] | None = None, fill: object = 0
    ) -> Value:
        # Inputs are zeroed already. A module or a repeat has one text for any input.
        if fill == 0 and self.scope.kind == "root":
            sources = (source.original() for source in self.node.inputs)
            if value in [self.frame.values.get(s) for s in sources if s.op is INPUT]:
                return value
        return super().masked(value, dims, fill)

    def found_sequences(self, sequences: Variable, lens: Variable) -> Variable:
        """Takes a result [batch, dim, ...] as the source of that dim's lengths and size."""
        batch, dim, *_ = self.dims
        self.set_lens(dim, Value(lens, (batch,), "int32"))
        self.set_size(dim, call("size_of", sequences, 1))
        return sequences

    def active_rows(self, axes: Sequence[Dim] = ()) -> Value | None:
        """The rows that have not ended in a loop around, and are empty on no axis."""
        all_lens = [self.lens(dim) for dim in dict.fromkeys(axes) if dim.is_dynamic]
        masks = [Value(infix(lens, ">", 0), lens.dims, "bool") for lens in all_lens]
        active = self.frame.counted(self.node.type.batch)
        masks += [active] if active else []
        return reduce(Value.both, masks) if masks else None

    def guarded(self, value: Value, fill: int = 1) -> Value:
        """The value with a harmless number wherever the result counts for nothing.

        That is in the padding, and in rows that are empty or have ended. For functions
        with poles: an infinity there would make gradients NaN.
        """
        value = self.masked(value, fill=fill)
        axes = (*self.dims, *self._axes_left())
        active = self.active_rows(
            [dim for dim in axes if dim not in value.dims and dim.batch in value.dims]
        )
        if active is None:
            return value
        may_widen = self.node.op is not None and "from" in self.node.op.broadcasts
        if not set(active.dims) <= {*value.dims, *(self.dims if may_widen else ())}:
            if BEAM in active.dims:
                return value  # search takes no gradients
            active = active.then(call("reduce_any", active), ())
        dims = layout(dict.fromkeys((*active.dims, *value.dims)))
        filling = tree(float(fill))
        if not value.is_float:
            filling = call("constant", fill, dtype_code(value.dtype))
        code = call("where", active.aligned(dims), value.aligned(dims), filling)
        return value.then(code, dims)

    def _axes_left(self) -> list[Dim]:
        """Those of the loops that it was moved out of. Search may have dropped one."""
        program = self.context.program
        left = program.left.get(self.node, [])
        if not left or not program.is_search:
            return left
        axes = [region.dim for region in program.regions if region.kind == "loop"]
        return [dim for dim in left if dim in axes]

    @property
    def init(self) -> Expression:
        """The initialiser for this layer's weights, in a constructor."""
        return WeightsPath(self.node.weights_path, self.node.frozen)

    def stream(self) -> Expression:
        """This layer's stream of random numbers, in a constructor."""
        self._streams = (self.model.streams[self.node.serial],)
        return STREAM

    def block(self, name: str, /, *arguments: object, **keywords: object) -> Member:
        """Has the constructor make a building block, and gives the way to it."""
        node, members = self.node, self.model.members
        if node.serial not in members:
            path = (*node.layer, node.call) if node.call else node.layer
            if path[-1] == "output" and not node.facts.weights:
                path = (*path, node.class_name)  # `self.output` reads like a projection
            code = call(name, *arguments, **keywords)
            members[node.serial] = Member(self.scope, path, code, self._streams)
        return members[node.serial]


def _initializer(initializer: Initializer) -> Expression:
    if isinstance(initializer, FanUniform):
        return call("uniform_for_fan", Setting(initializer.fan, "fan"))
    if initializer == FAN_IN_UNIFORM:
        return Name("fan_in_uniform_init")
    function = Name(f"{initializer.name}_init")
    if not initializer.options or initializer == GLOROT_UNIFORM:
        return function if not initializer.options else Name("glorot_uniform_init")
    options: dict[str, Any] = dict(initializer.options)
    return call("functools.partial", function, **options)
