"""What the model's callers pass and get."""

from __future__ import annotations

from codegen.dims import Dim, TensorType
from codegen.ir.nodes import STACK, Graph, Node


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


def called_outputs(graph: Graph) -> dict[str, Node]:
    """The outputs of a call: all but the labels of a loop that only search can run."""

    def needs_search(node: Node) -> bool:
        node = node.original()
        choice = node.leaves.choice if node.op is STACK and node.leaves else None
        return (
            choice is not None
            and choice is node.inputs[0].original()
            and not choice.tensor("target")
        )

    return {
        name: node for name, node in graph.outputs.items() if not needs_search(node)
    }
