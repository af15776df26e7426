"""Finds the layer that a name means, through modules, loops and branches."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from codegen.diagnostics import Mistake, did_you_mean, quoted_list
from codegen.ir.lazy import Lazy
from codegen.ir.nodes import MERGE, PREV, STACK, Graph, Member, Node, Scope, holder_of
from codegen.ir.report import Consequence
from codegen.layers.kinds import describe
from codegen.resolve.environment import environment_of
from codegen.spec.syntax import Constant, Entry, Expr, MappingExpr, Name

# Each layer that a name passes through and that may say what `prev:` starts from.
Trail = list[Member]
# A guess compares a name with all others, so thousands of them would take minutes.
_MOST_GUESSES = 50


def visible_scopes(scope: Scope) -> Iterator[Scope]:
    """The scopes whose layers a name may mean, innermost first."""
    for outer in scope.outwards():
        if outer.kind not in ("repeat", "branches", "losses"):
            yield outer
        if outer.kind == "module":
            return


def find_first(name: Name, scope: Scope) -> Member | None:
    """The member that the first part of a name means."""
    if scope.kind == "repeat":
        return scope.members[name.parts[0]]
    for outer in list(visible_scopes(scope))[name.base :]:
        if name.parts[0] in outer.members:
            return outer.members[name.parts[0]]
    return None


def unknown_layer(name: Name, scope: Scope) -> Mistake:
    first, scopes = name.parts[0], list(visible_scopes(scope))
    hint = None
    if environment_of(scope).report.count < _MOST_GUESSES:
        hint = did_you_mean(first, (n for s in scopes[name.base :] for n in s.members))
    if environment_of(scope).entry_of_param(first):
        hint = f"`{first}` is a param"
    elif first in environment_of(scope).names():
        hint = f"`{first}` is a dim; `size({first})` is its size as a number"
    elif first == "training":
        hint = "`training()` is true while the model trains"
    elif any(first in outer.members for outer in scope.outwards()):
        hint = (
            "a module sees only its inputs; pass it in `from`"
            if not any(first in outer.members for outer in scopes)
            else f"write `{first}` without `base:`"
        )
    return Mistake(
        f"unknown layer `{'base:' * name.base}{first}`",
        hint=hint,
        position=name.position,
    )


def member_of(scope: Scope, part: str | None, reader: Scope) -> Member:
    """A layer of a scope; without a name, its result. `reader` is where it is named."""
    if part is None and scope.kind == "repeat":
        part = str(len(scope.members) - 1)
    elif (
        part and scope.kind == "repeat" and environment_of(reader).entry_of_param(part)
    ):
        return _instance_at(scope, part, environment_of(reader).get(part))
    if (part or "output") in scope.members:
        return scope.members[part or "output"]
    names = sorted(scope.members.keys() - scope.arguments.keys())
    hint = did_you_mean(part or "output", names) if scope.kind != "repeat" else None
    if scope.kind == "repeat":
        hint = _instances(scope)
    elif scope.kind == "branch" and part in ("then", "else") and scope.parent:
        hint = f"`{scope.parent.name}.NAME` is that layer of whichever branch ran"
    elif not hint and names:
        hint = f"name one of its layers: {quoted_list(names[:8])}"
    raise Mistake(f"`{scope.name}` has no layer `{part or 'output'}`", hint=hint)


def _instance_at(repeat: Scope, param: str, value: object) -> Member:
    """`encoder.tap`, where the param `tap` has this value."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not int:
        found = "a value of `dim_of`" if isinstance(value, Lazy) else describe(value)
        raise Mistake(
            f"as an index, the param `{param}` must be a whole number, not {found}",
            hint=_instances(repeat),
        )
    if str(value) not in repeat.members:
        raise Mistake(
            f"the param `{param}` is {value}, and `{repeat.name}` has no such instance",
            hint=_instances(repeat),
        )
    return repeat.members[str(value)]


def _instances(repeat: Scope) -> str:
    name, last = repeat.name, len(repeat.members) - 1
    if last == 0:
        return f"its only instance is `{name}.0`"
    return f"its instances are `{name}.0` to `{name}.{last}`"


class Lookup:
    """Makes the nodes through which values leave loops and branches, each once."""

    def __init__(
        self, graph: Graph, add_input: Callable[[Node, Expr, Scope], None]
    ) -> None:
        self._graph, self._add_input = graph, add_input
        # Layers that might have held others, had they had no mistake.
        self.broken: set[Node] = set()
        self._made: dict[tuple[object, ...], Node] = {}

    def node(self, name: Name, first: Member, reader: Scope) -> Node:
        trail: Trail = []
        node = self._descend(first, name.parts[1:], trail, reader)
        return self._previous(name, node, trail) if name.prev else node

    def _descend(
        self, member: Member, parts: Sequence[str], trail: Trail, reader: Scope
    ) -> Node:
        if isinstance(member, Node):
            if parts and member in self.broken:
                raise Consequence()
            if parts:
                raise Mistake(f"`{member.name}` has no layers inside it")
            trail.append(member)
            return member
        if member.kind == "branches" or tuple(parts) in ((), ("output",)):
            trail.append(member)
        if member.kind == "branches":
            return self._merge(member, parts, trail, reader)
        if member.dropped and tuple(parts) in ((), ("output",)):
            return member.dropped
        inner = member_of(member, parts[0] if parts else None, reader)
        if member.kind != "loop":
            return self._descend(inner, parts[1:], trail, reader)
        node = self._descend(inner, parts[1:], [], reader)
        if (node,) not in self._made:
            self._exit(member, member, parts, [node]).op = STACK
        return self._made[node,]

    def _merge(
        self, scope: Scope, parts: Sequence[str], trail: Trail, reader: Scope
    ) -> Node:
        sides = [side for side in scope.members.values() if isinstance(side, Scope)]
        nodes = [self._descend(side, parts, trail, reader) for side in sides]
        if tuple(nodes) not in self._made:
            assert scope.spec and scope.parent
            default = scope.spec.options.get("default")
            source = _default_for(default, parts, scope) if default else None
            merge = self._exit(scope, sides[0], parts, nodes)
            merge.op = MERGE
            if source:
                merge.slots["default"] = len(merge.inputs)
                self._add_input(merge, source, scope.parent)
        return self._made[tuple(nodes)]

    def _exit(
        self, scope: Scope, inside: Scope, parts: Sequence[str], nodes: list[Node]
    ) -> Node:
        assert scope.spec and scope.parent and inside.region
        path = scope.path + (tuple(parts) or ("output",))
        node = self._graph.add(scope.parent, path, scope.spec.position)
        node.inputs, node.leaves = list(nodes), inside.region
        node.needs.append(inside.region.done)
        self._made[tuple(nodes)] = node
        return node

    def _previous(self, name: Name, target: Node, trail: Trail) -> Node:
        if target.loop is None:
            raise Mistake(
                f"`{name}` needs a layer of a loop, and `{target.name}` is in none",
                hint="only the layers of a `class: rec` have a previous step",
            )
        initial, shape = _stated("initial", trail), _stated("shape", trail)
        key = (PREV, target, initial, shape)
        if key not in self._made:
            node = self._graph.add(target.scope, target.layer, name.position, PREV)
            node.back, node.call, node.is_result = target, "prev", False
            self._made[key] = node
            zero = (Constant(name.position, 0), target.scope)
            source, scope = (initial[0].value, initial[1]) if initial else zero
            self._add_input(node, source, scope)
            node.entries = {
                found[0].name: found[0] for found in (initial, shape) if found
            }
            if shape:
                node.given["shape"] = shape
        return self._made[key]


def _stated(option: str, trail: Trail) -> tuple[Entry, Scope] | None:
    """An option of a state, and the scope in which it was written."""
    for member in trail:
        holder = holder_of(member)
        if member.spec and holder and option in member.spec.options:
            return member.spec.options[option], holder.lexical
    return None


def _default_for(default: Entry, parts: Sequence[str], scope: Scope) -> Expr:
    if not isinstance(default.value, MappingExpr):
        return default.value
    result = ".".join(parts) or "output"
    if result not in default.value.entries:
        raise Mistake(
            f"`default` has no entry for `{result}`, a result of `{scope.name}` that is read",
            position=default.position,
        )
    return default.value.entries[result].value
