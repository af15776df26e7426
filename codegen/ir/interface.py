"""What the model's callers pass and get."""

from __future__ import annotations

from codegen.dims import BATCH, Dim, TensorType
from codegen.dims.formula import leaves
from codegen.ir.nodes import INPUT, STACK, Graph, Node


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


def used_inputs(graph: Graph, nodes: list[Node]) -> list[str]:
    """The inputs that a program reads, and for each dim that those lack, one more."""
    names = {node.layer[0] for node in nodes if node.op is INPUT}
    dims = {dim for node in nodes for dim in node.type.dims}
    dims.update(
        v for node in nodes for v in node.options.values() if isinstance(v, Dim)
    )
    paths = {
        atom[1] for dim in dims if not dim.is_static for atom in leaves(dim.formula)
    }
    if any(dim.is_dynamic for dim in dims):
        paths.add(BATCH.path)
    for path in sorted(paths, key=lambda path: (path == BATCH.path, path)):
        having = [
            name
            for name, node in sorted(graph.inputs.items())
            if any(dim.path == path and not dim.is_static for dim in node.type.dims)
        ]
        if having and names.isdisjoint(having):
            names.add(having[0])
    return sorted(names)


def stacked_choice(node: Node) -> Node | None:
    """The `choice` of a loop, if the node is its labels as seen from outside."""
    stack = node.original()
    if stack.op is not STACK or stack.leaves is None:
        return None
    choice = stack.leaves.choice
    return choice if choice is stack.inputs[0].original() else None


def called_outputs(graph: Graph) -> dict[str, Node]:
    """The outputs of a call: all but the labels of a loop that only search can run."""

    def needs_search(node: Node) -> bool:
        choice = stacked_choice(node)
        return choice is not None and not choice.tensor("target")

    return {
        name: node for name, node in graph.outputs.items() if not needs_search(node)
    }
