"""The dim that is streamed, and those that follow from it."""

from __future__ import annotations

from codegen.diagnostics import Diagnostic, SpecError, did_you_mean, quoted_list
from codegen.dims import Dim, TensorType
from codegen.dims.formula import leaves
from codegen.ir.nodes import Graph
from codegen.ir.reachability import reach
from codegen.layers.decoding import ctc_greedy_decode


class StreamedAxis:
    """`inputs` are the names of those that have it."""

    def __init__(self, graph: Graph, name: str) -> None:
        dims = {
            dim.path: dim for x in graph.inputs.values() for dim in x.type.dynamic_dims
        }
        if name not in dims:
            known = f"the inputs have {quoted_list(sorted(dims))}" if dims else None
            message = f"cannot stream `{name}`, which is no dynamic dim of an input"
            hint = did_you_mean(name, dims) or known
            raise SpecError([Diagnostic(graph.spec.position, message, hint)])
        self.dim = dims[name]
        self.inputs = [
            n for n, x in sorted(graph.inputs.items()) if self.dim in x.type.dims
        ]
        self._paths = {name}
        for node in reach(graph.roots):
            if node.op is ctc_greedy_decode and self.is_in(node.inputs[0].type):
                self._paths.add(node.type.dims[1].path)
        if problems := list(self._problems(graph)):
            raise SpecError(problems)

    def holds(self, dim: Dim) -> bool:
        """Whether the dim grows as frames come."""
        atoms = leaves(dim.formula) if dim.is_dynamic else ()
        return any(atom[0] == "length" and atom[1] in self._paths for atom in atoms)

    def is_in(self, x: TensorType) -> bool:
        return any(map(self.holds, x.dims))

    def _problems(self, graph: Graph) -> list[Diagnostic]:
        problems = []
        for name, node in graph.inputs.items():
            if name in ("stream", "batch_size"):
                message = f"a streaming model cannot have an input called `{name}`"
                problems.append(Diagnostic(node.position, message, "rename it"))
            elif self.is_in(node.type) and list(node.type.dynamic_dims) != [self.dim]:
                message = (
                    f"to stream, `{self.dim}` must be the only dynamic dim of `{name}`"
                )
                problems.append(Diagnostic(node.position, message))
        return problems
