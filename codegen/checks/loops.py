"""What loops with a `choice`, and loops with an `end`, have to fulfil as a whole."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from codegen.checks.search_layers import check_search_layers
from codegen.diagnostics import Mistake
from codegen.ir.interface import called_outputs
from codegen.ir.nodes import BEST, CHOICE, Graph, Node, Region
from codegen.ir.reachability import inputs_in, reach
from codegen.ir.report import Report


def check_loops(graph: Graph, report: Report) -> None:
    loops = [
        scope.region for scope in graph.scopes if scope.kind == "loop" and scope.region
    ]
    for loop in loops:
        end = loop.end.inferred if loop.end else None
        if (
            loop.end
            and end
            and (end.dtype != "bool" or any(d.kind != "batch" for d in end.dims))
        ):
            assert loop.scope.spec is not None
            mistake = Mistake(
                f"`end` must be a bool for each row, not {end.dtype} {end.with_dtype('?')}"
            )
            report.add(
                mistake, loop.scope.spec.options["end"].value.position, loop.scope
            )
    if any(node.inferred is None for node in graph.nodes):
        return
    check_search_layers(graph, loops, report)
    if not graph.searches:
        return
    for name, node in (*called_outputs(graph).items(), *graph.losses.items()):
        for choice in reach([node], partial(inputs_in, is_search=False)):
            if choice.op in (CHOICE, BEST) and not choice.tensor("target"):
                mistake = Mistake(
                    f"`{name}` needs `{choice.name}`, which has no `target` and so runs only in search",
                    hint=f"give {'the choice' if choice.op is CHOICE else 'it'} a `target`",
                )
                report.add(mistake, node.position)
    for loop in graph.searches.values():
        assert loop.choice is not None
        problem = _why_not_searchable(loop, loop.choice)
        if problem:
            report.add(Mistake(problem), loop.choice.position, loop.scope)


def _choices(nodes: Iterable[Node]) -> list[Node]:
    return [node for node in nodes if node.op is CHOICE]


def _why_not_searchable(loop: Region, choice: Node) -> str | None:
    if loop.control.options["direction"] == -1:
        return "search cannot run a loop with `direction: -1`"
    for option in ("max_steps", "prefix", "target"):
        source = choice.tensor(option)
        parts = reach([source]) if source else []
        if any(
            loop.holds(n) and (n.facts.stepwise or n.back or n.is_random) for n in parts
        ):
            return f"`{option}` must not change from step to step"
    roots = [choice, *loop.along.values()]
    nodes = reach(roots, lambda n: () if n.op is BEST else inputs_in(n, is_search=True))
    for other in _choices(nodes):
        if other is not choice:
            return f"this search needs `{other.name}`, the choice of another loop; `best_hypothesis` reads its result"
    for node in nodes:
        is_inner = node.leaves and node.leaves.end and node.region is loop
        if is_inner and node is not loop.control:
            return f"search cannot run the inner loop `{node.name}`, which has `end`"
    return None
