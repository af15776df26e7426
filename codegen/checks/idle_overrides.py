"""Warns of a `--set` that cannot change the model: a sweep would train one model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from codegen.diagnostics import Diagnostic
from codegen.ir.nodes import Graph, Node, Scope, holder_of
from codegen.spec.syntax import Call, Expr, ListExpr, MappingExpr, Name, Operation

# A name or an expression, and the scope in which it is read.
_Use = tuple[str | Expr, Scope]


def idle_overrides(graph: Graph, used: Iterable[Node | Scope]) -> list[Diagnostic]:
    """A warning for each override that none of the `used` layers leads to."""
    spec = graph.spec
    if not spec.overrides:
        return []
    pending = list(_direct_uses(graph, used))
    seen: set[_Use] = set()
    while pending:
        use = pending.pop()
        if use not in seen:
            seen.add(use)
            pending += _further_uses(graph, *use)
    return [
        Diagnostic(
            (spec.params.get(name) or spec.dims[name]).position,
            f"setting `{name}` does not change the model",
            hint="no input, output, loss or layer that is needed uses it",
            severity="warning",
        )
        for name in sorted(spec.overrides)
        if (name, graph.root) not in seen
    ]


def _direct_uses(graph: Graph, used: Iterable[Node | Scope]) -> Iterator[_Use]:
    root = graph.root
    for given in graph.spec.inputs.values():
        yield from ((e, root) for e in (*(given.shape or ()), given.sparse) if e)
    yield from ((entry.value, root) for entry in graph.spec.outputs.values())
    for member in (*used, *graph.losses.values()):
        holder = holder_of(member)
        if member.spec is None or holder is None:
            continue
        module = member.module if isinstance(member, Scope) else None
        # What an instance passes to its module counts only if the module uses it.
        passed = {*module.params, *module.dims} if module else set()
        is_repeat = isinstance(member, Scope) and member.kind == "repeat"
        yield member.spec.class_name or "", holder
        for name, entry in member.spec.options.items():
            if name == "repeat" if is_repeat else name not in passed:
                yield entry.value, holder


def _further_uses(graph: Graph, used: str | Expr, scope: Scope) -> list[_Use]:
    if not isinstance(used, str):
        return [(part, scope) for part in _parts(used)]
    instance = next((outer for outer in scope.outwards() if outer.module), graph.root)
    if scope is not instance:
        return [(used, instance)]
    definitions = scope.environment
    entry = definitions.params.get(used) or definitions.dims.get(used)
    if entry is None:
        return [(used, graph.root)]
    if scope.spec and scope.parent and used in scope.spec.options:
        return [(scope.spec.options[used].value, scope.parent)]
    if scope.parent and used in _names_in(entry.value):  # `params: {drop: 2 * drop}`
        return [(entry.value, scope), (used, graph.root)]
    return [(entry.value, scope)]


def _names_in(expr: Expr) -> Iterator[str]:
    pending: list[str | Expr] = [expr]
    while pending:
        part = pending.pop()
        if isinstance(part, str):
            yield part
        else:
            pending += _parts(part)


def _parts(expr: Expr) -> Iterable[str | Expr]:
    if isinstance(expr, Name):
        return expr.parts
    if isinstance(expr, Operation):
        return expr.operands
    if isinstance(expr, ListExpr):
        return expr.items
    if isinstance(expr, Call):
        keywords = (entry.value for entry in expr.keywords.values())
        return (expr.function, *expr.arguments, *keywords)
    if isinstance(expr, MappingExpr):
        return [entry.value for entry in expr.entries.values()]
    return ()
