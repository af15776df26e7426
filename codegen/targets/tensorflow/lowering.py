"""Turns a program's nodes into statements, one after the other."""

from __future__ import annotations

from codegen.diagnostics import Diagnostic, SpecError
from codegen.graph.nodes import COPY, INPUT, Node, Path, Region
from codegen.graph.program import Program
from codegen.targets.python.code import Code
from codegen.targets.tensorflow import layers  # noqa: F401 (registers the lowerers)
from codegen.targets.tensorflow.constants import constant_value
from codegen.targets.tensorflow.frames import Frame
from codegen.targets.tensorflow.op import LOWERERS, Op
from codegen.targets.tensorflow.values import Value


class Lowering:
    """The lowering of one method of the model.

    Attributes:
        members: The marks of the building blocks, which all methods share.
        streams: The number of each random node's stream. Both go by `Node.serial`.
        xla: Whether to write the forms that compile, and are fast, under XLA.
    """

    def __init__(
        self,
        code: Code,
        program: Program,
        members: dict[int, str],
        streams: dict[int, int],
        xla: bool = False,
    ) -> None:
        self.code, self.program, self.members, self.streams = (
            code,
            program,
            members,
            streams,
        )
        self.xla = xla
        self._state_owners: dict[Path, int] = {}
        self.root = Frame([])
        self.frames: dict[Region | None, Frame] = {None: self.root}
        self.training = "False"
        if not program.is_search:
            self.training = str(code.variable(fixed="training", annotation="bool"))

    def unique_key(self, node: Node, path: Path) -> Path:
        """The key of a node's state: `path`, unless another node has that."""
        while self._state_owners.setdefault(path, node.serial) != node.serial:
            path = (*path[:-1], path[-1] + "_")
        return path

    def run(self) -> None:
        for node in self.program.nodes:
            if node.op is not INPUT:
                frame = self.frames[node.region]
                known = len(frame.statements)
                self._lower(Op(self, frame, node))
                note = self.program.notes.get(node)
                if note and frame.statements[known:]:
                    frame.statements[known].comment = note

    def _lower(self, op: Op) -> None:
        node = op.node
        if node.type.constant is not None:
            value = constant_value(op)
        elif node.op is COPY:
            value = op.operands[0]
        elif node.class_name not in LOWERERS:
            message = f"the target `tensorflow` has no `{node.class_name}`"
            raise SpecError([Diagnostic(node.position, message)])
        else:
            result = LOWERERS[node.class_name](op)
            value = result if isinstance(result, Value) else Value(result, op.dims)
            if node.leaves and node is node.leaves.control or not value.code:
                return
            value = value.transposed(op.dims)._replace(dtype=op.dtype)
        op.frame.values[node] = self._named(op, value)
        for dim in op.dims:
            if dim.is_dynamic:
                op.lens(dim)  # here, they belong to the layer that made the dim
        self._name_parameters(op, node)

    def _named(self, op: Op, value: Value) -> Value:
        node = op.node
        if value.constant is not None:
            return value
        variable = self.code.as_variable(value.code)
        if variable is None:
            part = () if node.is_result else (node.call or node.class_name,)
            return op.define((*node.layer, *part), value, is_part=not node.is_result)
        is_argument = node.scope.arguments.get(node.layer[-1]) is not None
        if node.is_result and not is_argument and not variable.fixed:
            variable.paths.append(node.layer)
        return value

    def _name_parameters(self, op: Op, node: Node) -> None:
        """Inside a module, a tensor and its lengths go by the name of its input."""
        scope, name = node.scope, node.layer[-1]
        if name not in scope.arguments or not node.is_result or scope.parent is None:
            return
        dynamic = [dim for dim in op.dims if dim.is_dynamic]
        named = [(op.frame.values[node], name)] + [
            (op.lens(dim), f"{name}_lens" + f"_{place}" * (len(dynamic) > 1))
            for place, dim in enumerate(dynamic)
        ]
        first = 100 * list(scope.arguments).index(name)
        for place, (value, parameter) in enumerate(named):
            variable = self.code.as_variable(value.code)
            if variable and variable.arguments.get(scope, (first + 100,))[0] > first:
                variable.arguments[scope] = (first + place, parameter)
