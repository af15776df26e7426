"""What an engine's steps pass to the model, and what they get."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from codegen.dims import Dim, TensorType
from codegen.ir.interface import called_outputs, lens_names
from codegen.ir.nodes import Graph
from codegen.pycode.build import call, tree
from codegen.pycode.tree import Expression, Name

_BEAM_SIZE = 12


@dataclass(frozen=True)
class Feeding:
    """An engine's code for what it feeds. `{}` stands for an input's name."""

    tensor: str
    lens: str
    step: str
    epoch: str
    forward_epoch: str


@dataclass(frozen=True)
class Config:
    """What the templates of the steps read.

    Attributes:
        training: The arguments of `losses`, and `forward` those of a search or a call.
            None if there is no such step.
        outputs: What a forward step gives unless it searches, with the lengths' names.
    """

    training: list[str] | None
    forward: list[str] | None
    scalars: set[str]
    searches: list[str]
    outputs: dict[str, list[str]]
    extern_data: str
    model_outputs: str


def forward_method(graph: Graph) -> str | None:
    """A forward run searches, if the model can."""
    if graph.searches:
        return "search"
    return "__call__" if called_outputs(graph) else None


def fed_inputs(graph: Graph, inputs: Mapping[str, list[str]]) -> list[str]:
    """Those that some step passes. `inputs` has those of each of the model's methods."""
    methods = ("losses", forward_method(graph) or "")
    return sorted({name for method in methods for name in inputs.get(method, ())})


def describe_config(
    graph: Graph, inputs: Mapping[str, list[str]], feeding: Feeding
) -> Config:
    method, training, forward = forward_method(graph), None, None
    if graph.losses:
        training = list(_arguments(graph, inputs["losses"], feeding, feeding.epoch))
    if method:
        forward = list(
            _arguments(graph, inputs[method], feeding, feeding.forward_epoch)
        )
        if graph.searches:
            forward.append(f'beam_size=config_value("beam_size", {_BEAM_SIZE})')
    types = {name: graph.inputs[name].type for name in fed_inputs(graph, inputs)}
    inferred = inputs.get(method or "", ())
    extern_data = {
        name: _template(name, x) | {"available_for_inference": name in inferred}
        for name, x in types.items()
        if x.dims
    }
    outputs = {} if graph.searches else dict(sorted(called_outputs(graph).items()))
    templates = {name: _template(name, node.type) for name, node in outputs.items()}
    for name in sorted(graph.searches):
        templates |= _search_templates(name)
    return Config(
        training,
        forward,
        scalars={name for name, x in types.items() if not x.dims},
        searches=sorted(graph.searches),
        outputs={
            name: list(lens_names(name, node.type).values())
            for name, node in outputs.items()
        },
        extern_data=tree(extern_data).text(),
        model_outputs=tree(templates).text(),
    )


def _arguments(
    graph: Graph, names: Iterable[str], feeding: Feeding, epoch: str
) -> Iterator[str]:
    for name in names:
        x = graph.inputs[name].type
        if not x.dims:
            from_engine = {"epoch": epoch, "step": feeding.step}
            from_config = call("config_value", name).text()
            yield f"{name}={from_engine.get(name, from_config)}"
            continue
        yield f"{name}={feeding.tensor.format(name)}"
        for lens in lens_names(name, x).values():
            yield f"{lens}={feeding.lens.format(name)}"


def _template(name: str, x: TensorType) -> dict[str, object]:
    """Each tensor has dims of its own, so that the model sees each one's lengths."""

    def tag(dim: Dim) -> Expression:
        return _dim(dim.size, f"{name}:{dim.path}")

    options = {"dims": [Name("batch_dim"), *map(tag, x.layout[1:])], "dtype": x.dtype}
    return options | ({"sparse_dim": tag(x.sparse)} if x.sparse else {})


def _search_templates(loop: str) -> dict[str, dict[str, object]]:
    def template(name: str, dtype: str, *dims: str) -> dict[str, object]:
        tags = (_dim(None, f"{name}:{dim}") for dim in dims)
        return {"dims": [Name("batch_dim"), *tags], "dtype": dtype}

    return {
        loop: template(loop, "int32", "beam", "steps"),
        f"{loop}_lens": template(f"{loop}_lens", "int32", "beam"),
        f"{loop}_scores": template(f"{loop}_scores", "float32", "beam"),
    }


def _dim(size: int | None, name: str) -> Expression:
    return call("Dim", Name("None") if size is None else size, name=name)
