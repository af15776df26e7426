"""`initial_state`, `step` and `finish`, which run a stream's programs."""

from __future__ import annotations

from dataclasses import replace

from codegen.dims import BATCH
from codegen.ir.interface import lens_names
from codegen.ir.nodes import Graph
from codegen.lowering.context import ModelContext
from codegen.lowering.cursor import Cursor
from codegen.lowering.dialect import Dialect
from codegen.lowering.entry_points import entry_point
from codegen.lowering.frames import Frame
from codegen.lowering.references import TENSORS_BY_NAME, Variable
from codegen.lowering.statements import Assign, Function, If, Return, Statement, walk
from codegen.lowering.values import zeros_code
from codegen.planning.streaming.plan import ADVANCE, CONCLUDE, SEARCH, StreamPlan
from codegen.pycode.build import (
    SELF,
    attribute,
    call,
    infix,
    method,
    several,
    subscript,
    tree,
)
from codegen.pycode.tree import Expression, Name

_DOCS = {
    ADVANCE: "The new frames of each output.",
    CONCLUDE: "The outputs without frames, once the stream has ended.",
    SEARCH: "The hypotheses so far, and the new frames of the outputs beside them.",
    "initial_state": "Zeros, in the shapes that a step without frames leaves.",
    "step": "Takes a chunk. Gives what that completes, and the next state.",
    "finish": "Gives what has waited for more frames.",
}


def stream_methods(
    graph: Graph, dialect: Dialect, model: ModelContext, plan: StreamPlan
) -> list[Function]:
    parts = {}
    for name, program in plan.programs.items():
        own = replace(model, fixed_shapes=False) if name == SEARCH else model
        parts[name] = part = entry_point(graph, dialect, own, name, program)
        read = {v for statement in walk(part.statements) for v in statement.variables}
        part.parameters = [v for v in part.parameters if v in read or v.state_of]
        part.positional = 1
    writers = (_Writer.initial_state, _Writer.step, _Writer.finish)
    functions = [write(_Writer(graph, plan, parts)) for write in writers]
    for function in functions:
        dialect.spell_statements(function.statements)
    for function in (*functions, *parts.values()):
        function.doc, function.is_for_stream = _DOCS[function.label], True
    return [*functions, *parts.values()]


class _Writer:
    """Of one method."""

    def __init__(
        self, graph: Graph, plan: StreamPlan, parts: dict[str, Function]
    ) -> None:
        self._graph, self._axis, self._parts = graph, plan.axis, parts
        self._cursor = Cursor(Frame(most_axes=0), graph.root, ())
        self._stream = Variable(fixed="stream", annotation=Name("Stream"))
        self._state = Variable(fixed="state", annotation=TENSORS_BY_NAME)
        self._keywords = {
            name: (name, *lens_names(name, node.type).values())
            for name, node in sorted(graph.inputs.items())
        }
        names = (name for own in self._keywords.values() for name in own)
        self._given = {name: Variable(fixed=name) for name in names}

    def initial_state(self) -> Function:
        batch_size = Variable(fixed="batch_size", annotation=Name("int"))
        parameters, checked_size = [batch_size], None
        if SEARCH in self._parts:
            beam_size = Variable(fixed="beam_size", annotation=Name("int"))
            parameters.append(beam_size)
            check = "check_beam_size"
            if ADVANCE in self._parts:
                beam_size.make_optional()
                check = "check_any_beam_size"
            checked_size = call(check, beam_size)
        self._cursor.assign(call("Stream", beam_size=checked_size), self._stream)
        self._make_empty(list(self._graph.inputs), batch_size)
        self._run(is_last=False, outputs=[])
        zeros = method(self._stream, "zeros")
        return self._function("initial_state", parameters, zeros, len(parameters))

    def step(self) -> Function:
        self._cursor.assign(call("Stream", self._state), self._stream)
        self._run(is_last=False, outputs=[outputs := Variable([("outputs",)])])
        result = several([outputs, attribute(self._stream, "next")])
        inputs = self._inputs(list(self._keywords), [ADVANCE, SEARCH])
        function = self._function("step", [self._state, *inputs], result)
        function.returns = subscript(Name("tuple"), TENSORS_BY_NAME, TENSORS_BY_NAME)
        return function

    def finish(self) -> Function:
        self._cursor.assign(call("Stream", self._state, is_last=True), self._stream)
        self._make_empty(self._axis.inputs, attribute(self._stream, "batch_size"))
        self._run(is_last=True, outputs=[outputs := Variable([("outputs",)])])
        others = [name for name in self._keywords if name not in self._axis.inputs]
        inputs = self._inputs(others, [ADVANCE, SEARCH])
        return self._function("finish", [self._state, *inputs], outputs)

    def _inputs(self, names: list[str], parts: list[str]) -> list[Variable]:
        """Each is optional unless all of these parts need it."""
        needs = [
            {v.fixed for v in self._parts[name].parameters if v.default is None}
            for name in parts
            if name in self._parts
        ]
        inputs = [self._given[key] for name in names for key in self._keywords[name]]
        for variable in inputs:
            if not all(variable.fixed in own for own in needs):
                variable.make_optional()
        return inputs

    def _make_empty(self, names: list[str], rows: Expression) -> None:
        """Sequences get one frame of padding, since some kernels take no empty axis."""
        cursor = self._cursor
        for name in sorted(names):
            x, (_, *all_lens) = self._graph.inputs[name].type, self._keywords[name]
            shape = [
                rows if dim == BATCH else cursor.size(dim) if dim.is_static else 1
                for dim in x.dims
            ]
            cursor.assign(zeros_code(shape, x.dtype), self._given[name])
            for lens in all_lens:
                cursor.assign(zeros_code([rows], "int32"), self._given[lens])

    def _run(self, is_last: bool, outputs: list[Variable]) -> None:
        def run(name: str) -> Expression:
            keywords = (str(v.fixed) for v in self._parts[name].parameters[1:])
            return method(
                SELF, name, self._stream, **{k: self._given[k] for k in keywords}
            )

        codes = [run(name) for name in (SEARCH, ADVANCE) if name in self._parts]
        if is_last and CONCLUDE in self._parts:
            codes[-1] = infix(codes[-1], "|", run(CONCLUDE))
        origin = self._cursor.origin
        sides: list[list[Statement]] = [
            [Assign(origin, code, outputs, is_effect=True)] for code in codes
        ]
        if len(sides) == 1:
            self._cursor.add(sides[0][0])
        else:
            has_beam = attribute(self._stream, "has_beam")
            self._cursor.add(If(origin, has_beam, bodies=sides, is_effect=True))

    def _function(
        self, name: str, parameters: list[Variable], result: object, positional: int = 1
    ) -> Function:
        self._cursor.add(Return(self._cursor.origin, tree(result)))
        statements = self._cursor.frame.statements
        function = Function(
            self._graph.root, name, statements, parameters, [], TENSORS_BY_NAME
        )
        function.positional = positional
        return function
