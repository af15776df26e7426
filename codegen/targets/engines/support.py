"""What the PyTorch engines cannot feed, and what they cannot hand on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from codegen.diagnostics import Diagnostic, SpecError
from codegen.dims import BATCH
from codegen.ir.interface import called_outputs
from codegen.ir.nodes import Graph, Node
from codegen.targets.engines.config import fed_inputs

# What an engine puts into each batch, beside the dataset's own keys.
_BATCH_KEYS = ("complete_frac", "epoch", "num_seqs", "seq_idx", "seq_tag")


def check_engine_support(
    graph: Graph, inputs: Mapping[str, list[str]], own_names: frozenset[str]
) -> None:
    """`own_names` are the globals of the generated file, which a config has as keys."""
    fed = {name: graph.inputs[name] for name in fed_inputs(graph, inputs)}
    problems = [
        Diagnostic(node.position, f"the engine cannot feed `{name}`: {reason}", hint)
        for name, node in fed.items()
        for reason, hint in _obstacles(name, node, own_names)
    ]
    if not problems and not any(node.type.dims for node in fed.values()):
        message = "the engine needs an input that it can read from a dataset"
        problems.append(Diagnostic(graph.spec.network.position, message))
    problems += _unfit_results(graph)
    if problems:
        raise SpecError(problems)


def _obstacles(
    name: str, node: Node, own_names: frozenset[str]
) -> Iterator[tuple[str, str]]:
    dims, rename = node.type.dims, "rename this input"
    if not dims:
        if name in own_names:
            yield "the generated config uses that key itself", rename
    elif name in _BATCH_KEYS:
        yield "each batch has that key already", rename
    elif BATCH not in dims:
        yield (
            "it has no batch dim, and is no scalar",
            "a `variable` with `trainable: false` holds a table in the checkpoint",
        )
    elif len(node.type.dynamic_dims) > 1:
        yield "it has two dynamic dims", "a dataset pads one dim only"
    elif dims != node.type.layout:
        order = ", ".join(map(str, node.type.layout))
        yield "its dims are in another order than a dataset's", f"write [{order}]"


def _unfit_results(graph: Graph) -> Iterator[Diagnostic]:
    """A forward run gives one result for each sequence."""
    if graph.searches:
        rows = {
            name: (loop.batch, loop.control) for name, loop in graph.searches.items()
        }
        found = [(n, control) for n, (batch, control) in rows.items() if batch != BATCH]
    else:
        outputs = called_outputs(graph).items()
        found = [(name, node) for name, node in outputs if node.type.batch != BATCH]
    for name, node in found:
        yield Diagnostic(
            node.position,
            f"the engine cannot give `{name}` by sequence: it has no row for each",
            hint="leave it out with `--only`",
        )
