"""Turns a program's nodes into statements, one after the other."""

from __future__ import annotations

import textwrap
from collections import defaultdict

from codegen.diagnostics import Diagnostic, SpecError
from codegen.dims import BEAM
from codegen.graph.nodes import COPY, INPUT, Node, Path, Region, Scope
from codegen.planning.program import Program
from codegen.targets.python.code import Code
from codegen.targets.tensorflow import layers  # noqa: F401 (registers the lowerers)
from codegen.targets.tensorflow.constants import constant_value
from codegen.targets.tensorflow.frames import Cursor, Frame
from codegen.targets.tensorflow.op import LOWERERS, Op
from codegen.targets.tensorflow.values import Value

_COMMENT_WIDTH = 74


class Lowering:
    """The lowering of one method of the model.

    Attributes:
        members: The marks of the building blocks, which all methods share.
        streams: The number of each random node's stream. Both go by `Node.serial`.
        exits: The nodes through which values leave a loop or branches, by control node.
        closed: For each loop or `cond` that has been written, by its control node, the
            variable with its results.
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
        self.code, self.program, self.xla = code, program, xla
        self.members, self.streams = members, streams
        self.nodes_in: dict[Region | None, list[Node]] = defaultdict(list)
        self.exits: dict[Node, list[Node]] = defaultdict(list)
        for node in program.nodes:
            self.nodes_in[node.region].append(node)
            if node.leaves and node is not node.leaves.control:
                self.exits[node.leaves.control].append(node)
        self.beam_size = code.variable(fixed="beam_size", annotation="int")
        self.closed: dict[Node, str] = {}
        # Those of building blocks, which are prefixes, and those of `prev:`.
        self._state_owners: tuple[dict[Path, Node], ...] = ({}, {})
        self.root = Frame([], sizes={BEAM.path: str(self.beam_size)})
        self.frames: dict[Region | None, Frame] = {None: self.root}
        self.training = code.variable(fixed="training", annotation="bool")

    def unique_key(self, node: Node, path: Path) -> Path:
        """The key of a node's state: `path`, unless another node has that."""
        owners = self._state_owners[node.back is not None]
        while owners.setdefault(path, node) is not node:
            path = (*path[:-1], path[-1] + "_")
        return path

    def run(self) -> None:
        for node in self.program.nodes:
            if node.op is not INPUT:
                frame = self.frames[node.region]
                for scope, note in self.program.notes.get(node, ()):
                    self._comment(node, scope, note)
                self._lower(Op(self, frame, node))

    def _comment(self, node: Node, scope: Scope, text: str) -> None:
        """Writes a comment on the loop `scope` where `node` is about to stand."""
        around = list(scope.outwards())[1:]
        phase = tuple(p for p in self.program.phases.get(node, ()) if p[0] in around)
        cursor = Cursor(self.code, self.frames[node.region], scope, scope.path, phase)
        for paragraph in text.splitlines():
            indent = "    " * paragraph.startswith(" ")
            wrapped = textwrap.wrap(paragraph, _COMMENT_WIDTH, subsequent_indent=indent)
            for line in wrapped:
                cursor.do(f"# {line}")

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
            if not value.code:
                return  # it only opens a loop or branches
            value = op.broadcast(value._replace(dtype=op.dtype), op.dims)
        op.frame.values[node] = self._named(op, value)
        if node in self.program.effects:
            op.frame.statements[-1].changes = frozenset([self.program.effects[node]])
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
            is_tensor = not (node.is_result and node.scope.kind == "losses")
            return op.define((*node.layer, *part), value, not node.is_result, is_tensor)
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
