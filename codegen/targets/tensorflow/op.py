"""What the lowering of one layer class works with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

from codegen.dims import BEAM, Dim
from codegen.dims.tensor_type import layout
from codegen.graph.nodes import INPUT, Node
from codegen.layers.initializers import GLOROT_UNIFORM, Initializer
from codegen.spec.syntax import Name
from codegen.targets.python.code import (
    Member,
    Setting,
    StateKey,
    Variable,
    WeightsPath,
    call,
    items,
    literal,
)
from codegen.targets.tensorflow.frames import Cursor, Frame
from codegen.targets.tensorflow.values import COMPARISON, Value

if TYPE_CHECKING:
    from codegen.targets.tensorflow.lowering import Lowering

# Gives the result's code, laid out as `op.dims`, or a `Value` with its axes in any order.
Lowerer = Callable[["Op"], Value | str]
LOWERERS: dict[str, Lowerer] = {}


def lowers(*class_names: str) -> Callable[[Lowerer], Lowerer]:
    def register(lowerer: Lowerer) -> Lowerer:
        LOWERERS.update(dict.fromkeys(class_names, lowerer))
        return lowerer

    return register


class Op(Cursor):
    """One node, on its way to statements.

    Its tensors may have more dims than its shape rule saw: the optimiser adds a loop's
    steps, and search adds the beam. Padding is finite, but need not be zero.
    """

    def __init__(self, lowering: Lowering, frame: Frame, node: Node) -> None:
        phase = lowering.program.phases.get(node, ())
        super().__init__(lowering.code, frame, node.scope, node.layer, phase)
        self.lowering, self.node = lowering, node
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
    def training(self) -> str:
        return str(self.lowering.training)

    def option(self, name: str) -> str:
        """An option's value as code. A dim gives its size."""
        entry = self.node.entries.get(name)
        is_param = (
            entry and isinstance(entry.value, Name) and entry.value.parts[1:] == ()
        )
        param = str(entry.value) if entry and is_param else ""
        param = param if self.scope.environment.entry_of_param(param) else ""
        value = self.options[name]
        if isinstance(value, Dim):
            return self.size(value, param)
        if isinstance(value, Initializer):
            return _initializer(value)
        return self.setting(value, param or name)

    def setting(self, value: Any, hint: str) -> str:
        """A plain value. It becomes the argument `hint` if instances differ in it."""
        return self.code.mark(Setting(value, hint))

    def changed(self, *names: str) -> dict[str, str]:
        """Those of these options that are not at their default, as keywords."""
        assert self.node.op is not None
        defaults = self.node.op.defaults
        return {
            name: self.option(name)
            for name in names
            if name not in defaults or self.options[name] != defaults[name]
        }

    def shape(self, dims: Sequence[Dim]) -> str:
        return items(map(self.size, dims))

    def masked(
        self, value: Value, dims: Sequence[Dim] | None = None, fill: object = 0
    ) -> Value:
        # Inputs are zeroed already. A module or a repeat has one text for any input.
        if fill == 0 and self.scope.kind == "root":
            sources = (source.original() for source in self.node.inputs)
            if value in [self.frame.values.get(s) for s in sources if s.op is INPUT]:
                return value
        return super().masked(value, dims, fill)

    def lens_or_none(self, dim: Dim) -> str:
        return str(self.lens(dim)) if dim.is_dynamic else "None"

    def let(self, role: str, value: Value) -> Value:
        """A variable for a value that the code uses more than once."""
        if value.constant is not None or self.code.as_variable(value.code):
            return value
        return self.define((*self.path, role), value, is_part=True)

    def active_rows(self, axes: Sequence[Dim] = ()) -> Value | None:
        """The rows that have not ended in a loop around, and are empty on no axis."""
        masks = [
            Value(f"{self.lens(dim)} > 0", self.lens(dim).dims, "bool", COMPARISON)
            for dim in dict.fromkeys(axes)
            if dim.is_dynamic
        ]
        active = self.frame.counted(self.node.type.batch)
        masks += [active] if active else []
        return reduce(Value.both, masks) if masks else None

    def guarded(self, value: Value, fill: object = 1) -> Value:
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
            active = active.then(call("tf.reduce_any", active), ())
        dims = layout(dict.fromkeys((*active.dims, *value.dims)))
        is_float = value.dtype == "float32"
        filling = f"{fill}.0" if is_float else f"tf.cast({fill}, tf.{value.dtype})"
        text = call("tf.where", active.aligned(dims), value.aligned(dims), filling)
        return value.then(text, dims)

    def _axes_left(self) -> list[Dim]:
        """Those of the loops that it was moved out of. Search may have dropped one."""
        program = self.lowering.program
        left = program.left.get(self.node, [])
        if not left or not program.is_search:
            return left
        axes = [region.dim for region in program.regions if region.kind == "loop"]
        return [dim for dim in left if dim in axes]

    def along(
        self,
        x: Value,
        inner: Sequence[Dim],
        apply: Callable[[str, str], str],
        result: Sequence[Dim],
    ) -> Value:
        """Applies code for `[batch, *inner]` tensors to `x`, which may have more dims.

        `apply` gets the code of such a tensor and of the lengths of `inner[0]`, and
        gives that of a `[batch, *result]` tensor.
        """
        outer = x.without(*inner)
        batch = [dim for dim in outer if dim.kind == "batch"]
        x = x.transposed((*outer, *inner))
        if inner[0].is_dynamic:
            lens = str(self.lens(inner[0]))
        else:
            rows = f"tf.shape({x})[:1]" if outer else "[1]"
            lens = call("tf.fill", rows, self.size(inner[0]))
        if list(outer) == batch != []:
            text = apply(str(x), lens)
        elif not outer:
            text = apply(f"{x.operand()}[None]", lens) + "[0]"
        else:
            function = self._rows_function(apply)
            text = call("per_sequence", function, x, lens, rank=len(inner))
        return Value(text, (*outer, *result))

    def _rows_function(self, apply: Callable[[str, str], str]) -> Variable:
        """Defines a function of sequences and their lengths."""
        binds = [self.code.variable(fixed=name) for name in ("rows", "rows_lens")]
        name = self.code.variable((*self.path, "rows"), annotation="typing.Callable")
        body = Cursor(self.code, Frame([]), self.scope, self.path, self.phase)
        body.do(f"return {apply(*map(str, binds))}")
        parameters = ", ".join(f"{variable}: tf.Tensor" for variable in binds)
        head = f"def {name}({parameters}) -> tf.Tensor:"
        self.do(head, [name], body=body.frame.statements, binds=binds)
        return name

    @property
    def state(self) -> str:
        """This layer's part of the state of the loop around it."""
        return f"{self.frame.state} / {self.state_key()}"

    def state_key(self) -> str:
        node, loop = self.node, self.node.loop
        assert loop is not None
        path = (*node.layer, node.call) if node.call and not node.back else node.layer
        return self.code.mark(
            StateKey(loop.scope, self.lowering.unique_key(node, path))
        )

    @property
    def outside(self) -> Cursor:
        """The place just before the loop around this layer."""
        loop = self.frame.loop
        assert loop.parent is not None and loop.region is not None
        phase = (*self.phase, (loop.region.scope, "before"))
        return Cursor(self.code, loop.parent, self.scope, self.path, phase)

    def state_dims(self, dims: Sequence[Dim]) -> tuple[Dim, ...]:
        """The dims of a state as the loop holds it: a branch sees only some rows."""
        rows = self.frame.loop.row_dims
        return (*rows, *(dim for dim in dims if dim not in rows))

    def start(self, block: str, dims: Sequence[Dim], **keywords: object) -> None:
        """Calls `block.start(state, shape, **keywords)` before the loop.

        `dims` are the leading dims of the block's states, the batch first.
        """
        outside, loop = self.outside, self.frame.loop
        shape = items(map(outside.size, self.state_dims(dims)))
        state = f"{loop.first_state} / {self.state_key()}"
        loop.starts.append(outside.do(call(f"{block}.start", state, shape, **keywords)))

    @property
    def max_steps(self) -> str:
        """A bound on the steps of the loop around this layer, for `start`."""
        return str(self.frame.loop.max_steps)

    @property
    def may_grow(self) -> bool:
        """Whether a state may gain a frame at each step, on an axis that starts empty."""
        is_searching = (
            BEAM in self.frame.loop.row_dims and self.frame is self.frame.loop
        )
        is_outermost = self.frame.parent is self.lowering.root
        return is_searching and is_outermost and not self.lowering.xla

    def once(
        self, option: str, role: str, make: Callable[[Cursor, Value], Value]
    ) -> Value:
        """What `make` computes from a tensor option, before any loop that it can be."""
        slot = self.node.slots[option]
        source, view = self.node.inputs[slot].original(), self.node.facts.inputs[slot]
        regions = self.node.region.outwards() if self.node.region else ()
        loops = [region for region in regions if region.kind == "loop"]
        left = [loop for loop in reversed(loops) if not loop.holds(source)]
        if not left or source.type.constant is not None:
            return make(self, self.operands[slot].as_tensor())
        frame = self.lowering.frames[left[0].parent]
        phase = (*self.phase, (left[0].scope, "before"))
        cursor = Cursor(self.code, frame, self.scope, self.path, phase)
        value = cursor.value(source).viewed_as(view)
        path = (*self.path, role)
        frame.values[self.node, role] = cursor.define(
            path, make(cursor, value), shown=False
        )
        return self.known((self.node, role), path[-2:])

    @property
    def init(self) -> str:
        """The initialiser for this layer's weights, in a constructor."""
        return self.code.mark(WeightsPath(self.node.weights_path, self.node.frozen))

    def stream(self) -> str:
        """This layer's stream of random numbers, in a constructor."""
        self._streams = (self.lowering.streams[self.node.serial],)
        return "init.stream()"

    def block(self, name: str, /, *arguments: object, **keywords: object) -> str:
        """Has the constructor make a building block, and gives the way to it."""
        node, marks = self.node, self.lowering.members
        if node.serial not in marks:
            path = (*node.layer, node.call) if node.call else node.layer
            if path[-1] == "output" and not node.facts.weights:
                path = (*path, node.class_name)  # `self.output` reads like a projection
            member = Member(
                self.scope, path, call(name, *arguments, **keywords), self._streams
            )
            self.code.members.append(member)
            marks[node.serial] = self.code.mark(member)
        return marks[node.serial]


def _initializer(initializer: Initializer) -> str:
    if initializer == GLOROT_UNIFORM:
        return "glorot_uniform_init"
    function = f"{initializer.name}_init"
    options = {name: literal(value) for name, value in initializer.options}
    return call("functools.partial", function, **options) if options else function
