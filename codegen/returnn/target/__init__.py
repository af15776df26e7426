"""The RETURNN target: a config with dim tags, `extern_data` and a net dict."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from codegen.emit.header import spec_flags, spec_name
from codegen.ir.dim_listing import list_dims
from codegen.ir.hashing import CanonicalForm
from codegen.ir.interface import called_outputs
from codegen.ir.nodes import Graph
from codegen.ir.reachability import reach
from codegen.ir.weights import parameters
from codegen.planning.program import extract
from codegen.pycode.build import tree
from codegen.pycode.library import Library
from codegen.pycode.mentions import Mentions, mentions
from codegen.pycode.names import BUILTINS, Names
from codegen.pycode.templating import template
from codegen.pycode.tree import Expression, Listing, Pair
from codegen.returnn.target import interface
from codegen.returnn.target.chains import find_chains
from codegen.returnn.target.lowering import Lowering
from codegen.returnn.target.naming import name_layers, place_variables
from codegen.returnn.target.tags import Tags
from codegen.returnn.target.variables import Variable
from codegen.returnn.target.walk import lower_graph
from codegen.returnn.target.writing import Writer
from codegen.spec.collector import collector_paused

__all__ = ["render", "search_only_weights", "variables_of"]

_FROM_RETURNN = ("Dim", "FeatureDim", "SpatialDim", "batch_dim", "single_step_dim")


@cache
def _library() -> Library:
    return Library(["codegen.templates.returnn.blocks"])


def _lower(graph: Graph, optimize: bool) -> tuple[Lowering, interface.Sections]:
    interface.check_names(graph)
    lowering = lower_graph(graph, optimize)
    sections = interface.finish(lowering)
    name_layers(lowering.root)
    place_variables(lowering.root)
    find_chains(lowering.root)
    return lowering, sections


@collector_paused()
def variables_of(graph: Graph) -> dict[str, Variable]:
    """Where a checkpoint of the config has each weight, by the weight's path."""
    lowering, _ = _lower(graph, optimize=True)
    return {
        path: replace(variable, name=f"{layer.variable_scope}/{variable.name}")
        for path, (layer, variable) in sorted(lowering.weights.items())
    }


def search_only_weights(graph: Graph) -> set[str]:
    """The weights that training never builds, such as those of a fused language model."""
    trained = extract(
        {**called_outputs(graph), **{f"loss {k}": v for k, v in graph.losses.items()}}
    )
    return parameters(reach(graph.roots)).keys() - parameters(trained.nodes).keys()


@collector_paused()
def render(
    graph: Graph, canonical: CanonicalForm, optimize: bool = True, xla: bool = False
) -> str:
    """Without `optimize`, RETURNN keeps all layers in their loops. `xla` changes nothing."""
    lowering, sections = _lower(graph, optimize)
    library, dims = _library(), list_dims(graph)
    declared = [dim for dim in dims[1:] if "." not in dim.path]
    extern_data = interface.extern_data(lowering)
    output_dims = [
        list(graph.outputs[name].type.dims) for name in sorted(graph.outputs)
    ]
    names = Names(library.names, BUILTINS, {dim.identifier for dim in dims})
    tags = Tags(dims[1:], lowering.nodes)
    writer = Writer(lowering.root, tags, names, [declared, extern_data, output_dims])
    definitions = writer.global_dims()
    inputs = (Pair((tree(key), writer.code(x))) for key, x in extern_data.items())
    parts = {
        "extern_data": Listing(inputs),
        "always": writer.entries(sections.always),
        "in_search": writer.entries(sections.in_search),
        "otherwise": writer.entries(sections.otherwise),
        "losses": writer.entries(sections.losses),
    }
    code = [*definitions.values(), *parts.values()]
    for function in writer.functions:
        code += [*function.dims.values(), function.layers]
    selection = library.select(_mentions(code))
    # Only what the dims call must stand before the model.
    early = library.select(_mentions(definitions.values())).blocks
    used = _mentions(code).names | mentions("\n".join(selection.blocks)).names
    inferred = [
        k for k, v in extern_data.items() if v["available_for_inference"] is True
    ]
    return template("returnn", "config.py.jinja").render(
        spec_name=spec_name(graph),
        flags=spec_flags(graph),
        description=graph.spec.description,
        modules=selection.imports,
        imports=[name for name in _FROM_RETURNN if name in used],
        model_hash=canonical.digest,
        early_blocks=early,
        blocks=[block for block in selection.blocks if block not in early],
        functions=writer.functions[::-1],
        default_input=None if "data" in extern_data else next(iter(inferred), None),
        target=next((name for name in extern_data if name not in inferred), None),
        best=[layer.name for layer in sections.best],
        has_otherwise=bool(sections.otherwise),
        has_losses=bool(sections.losses),
        dims=definitions,
        **parts,
    )


def _mentions(code: Iterable[Expression]) -> Mentions:
    return mentions("\n".join(part.text() for part in code))
