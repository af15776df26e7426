"""The interfaces of the model and of its modules: what their callers pass and get."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import Dim, TensorType
from codegen.graph.arithmetic import force
from codegen.graph.nodes import Graph
from codegen.graph.report import Report


def lens_names(name: str, x: TensorType) -> dict[Dim, str]:
    """`NAME_lens`, or with several dynamic dims `NAME_lens_0`, `NAME_lens_1`, ..."""
    dims = x.dynamic_dims
    if len(dims) == 1:
        return {dims[0]: f"{name}_lens"}
    return {dim: f"{name}_lens_{place}" for place, dim in enumerate(dims)}


def parameter_names(graph: Graph) -> list[str]:
    """The keywords for the inputs and their lengths."""
    return [
        keyword
        for name, node in graph.inputs.items()
        for keyword in (name, *lens_names(name, node.type).values())
    ]


def check_interface(graph: Graph, report: Report) -> None:
    _check_module_settings(graph, report)
    if not graph.roots:
        message = "the spec has no outputs, no losses and no search"
        report.add(Mistake(message), graph.spec.network.position)
    for kind, group in ("input", graph.inputs), ("output", graph.outputs):
        for name, node in group.items():
            for lens in lens_names(name, node.type).values() if node.inferred else ():
                if lens in group:
                    mistake = Mistake(
                        f"`{lens}` is the name of the lengths of the {kind} `{name}`",
                        hint=f"rename this {kind}; `length({name})` gives those lengths",
                    )
                    report.add(mistake, group[lens].position)


def _check_module_settings(graph: Graph, report: Report) -> None:
    """A param or dim with `dim_of` has not been evaluated yet, unless a layer uses it."""
    for scope in graph.scopes:
        for value in scope.environment.waiting() if scope.module else ():
            try:
                if all(node.inferred is not None for node in value.nodes):
                    force(value)
            except Mistake as mistake:
                report.add(mistake, graph.spec.position, scope)
