"""Settles which layers share their weights, and which weights a loss decays."""

from __future__ import annotations

from contextlib import suppress

from codegen.diagnostics import Mistake, did_you_mean
from codegen.ir.lazy import force
from codegen.ir.nodes import Graph, Member, Node, Path, Scope, holder_of, path_of
from codegen.ir.reachability import reach
from codegen.ir.report import Report
from codegen.ir.weights import parameters
from codegen.layers.attention import cross_attention, self_attention
from codegen.layers.dense import embedding, linear
from codegen.layers.facts import UNKNOWN_WEIGHTS
from codegen.layers.losses import weight_decay

_FORGET_BIAS = "forget_bias_init"


def weighted_node(member: Member) -> Node | None:
    """The node with a layer's weights: the one under its activation, if it has one."""
    if isinstance(member, Scope) or member.op is None:
        return None
    if member.op.has_weights:
        return member
    inner = member.inputs[0] if member.inputs else None
    is_own = inner is not None and inner.layer == member.layer and not inner.is_result
    return inner if is_own and inner and inner.op and inner.op.has_weights else None


def share_weights(graph: Graph, report: Report) -> None:
    owners: dict[Path, Node] = {}
    sharing: list[tuple[Member, Node]] = []
    for scope in (graph.root, *graph.scopes):
        for member in scope.members.values():
            node = weighted_node(member)
            if node is None or node.settled is None:
                continue
            node.weights_path, node.frozen = member.weights_path, member.frozen
            if graph.sharers and any(m in graph.sharers for m in _outwards(member)):
                sharing.append((member, node))
            elif owners.setdefault(node.weights_path, node) is not node:
                other = owners[node.weights_path]
                mistake = Mistake(
                    f"`{node.name}` and `{other.name}` both keep their weights at "
                    f"`{'.'.join(node.weights_path)}`",
                    hint="`weights_of` shares weights",
                    notes=(f"`{other.name}` is at {other.position}",),
                )
                report.add(mistake, node.position, scope)
    for member, node in sharing:
        try:
            holder, owner = _owners(member, graph)
            if holder is not member and holder is not owner:
                _share(node, holder)
            _share(node, owner)
        except Mistake as mistake:
            sharer = next(m for m in _outwards(member) if m in graph.sharers)
            assert sharer.spec is not None
            entry = (
                sharer.spec.options.get("weights_of") or sharer.spec.options["shared"]
            )
            report.add(mistake, entry.value.position)
    for sharer, owner in graph.sharers.items():
        if isinstance(sharer, Scope):
            _move(sharer, sharer.weights_path, owner, graph)
        elif sharer.spec and sharer.op and weighted_node(sharer) is None:
            if "weights_of" in sharer.spec.options:
                message = f"`{sharer.name}` has no weights to share"
                report.add(Mistake(message), sharer.spec.options["weights_of"].position)


def find_decayed_weights(graph: Graph, report: Report) -> None:
    """Checks the `paths` of each `weight_decay`, and has the hash hold what they find."""
    decays = [n for n in graph.losses.values() if n.op is weight_decay]
    weights = parameters(reach(graph.roots)) if decays else {}
    for node in decays:
        paths, found = node.options["paths"], set()
        min_rank = node.options["min_rank"]
        candidates = [
            path
            for path, (weight, trains) in weights.items()
            if trains and (len(weight.dims) >= min_rank or weight is UNKNOWN_WEIGHTS)
        ]
        for start in [f"{path}." for path in paths] if paths else [""]:
            under = {path for path in candidates if f"{path}.".startswith(start)}
            found |= under
            if not under:
                where = f" under `{start[:-1]}`" if start else ""
                known = {p.rsplit(".", n)[0] for p in candidates for n in range(9)}
                mistake = Mistake(
                    f"there is no trainable weight{where} for `{node.name}` to decay",
                    hint=did_you_mean(start[:-1], known),
                )
                entry = node.entries.get("paths")
                report.add(mistake, entry.value.position if entry else node.position)
        if all(weights[path][0] is not UNKNOWN_WEIGHTS for path in found):
            min_rank = 0  # the paths say it all
        hashed = {"paths": tuple(sorted(found)), "min_rank": min_rank}
        node.settled = node.facts.with_hashed(**hashed)


def hash_forget_biases_once(graph: Graph) -> None:
    """Has the hash leave a sharer's `forget_bias_init` out, if its owner's line has it.

    Unless the sharer repeats that value itself: format 1 is frozen that way.
    """
    if not graph.sharers:
        return
    cells = [node for node in reach(graph.roots) if node.options.get(_FORGET_BIAS)]
    sharers = [
        node
        for node in cells
        if force(node.given[_FORGET_BIAS]) != node.options[_FORGET_BIAS]
    ]
    shown = {node.weights_path for node in set(cells).difference(sharers)}
    for node in sharers:
        # A part of the model may lack an owner that the whole has.
        value = 0.0 if node.weights_path in shown else node.options[_FORGET_BIAS]
        node.settled = node.facts.with_hashed(forget_bias_init=value)


def _outwards(member: Member) -> list[Member]:
    parent = holder_of(member)
    return [member, *(parent.outwards() if parent else ())]


def _owners(member: Member, graph: Graph) -> tuple[Member, Member]:
    """Follows `weights_of`, on a layer or on any around it, to the end.

    Gives the layer with its `bias` and the one with its `weight`. They differ where an
    `embedding` and a `linear` are tied on the way.
    """
    seen, holder = [member], None
    while sharers := [m for m in _outwards(member) if m in graph.sharers]:
        owner = _counterpart(member, sharers[0], graph)
        if _is_tie(member, owner) and sharers[1:]:
            # The instance around it shares everything, and so the bias too.
            with suppress(Mistake):
                owner = _counterpart(member, sharers[1], graph)
        if holder is None and _is_tie(member, owner):
            holder = member
        if owner in seen:
            cycle = " -> ".join(m.name for m in (*seen, owner))
            raise Mistake(f"`weights_of` goes round in a circle: {cycle}")
        seen.append(member := owner)
    return holder or member, member


def _counterpart(member: Member, sharer: Member, graph: Graph) -> Member:
    """What is to the owner of `sharer` as `member` is to `sharer`."""
    owner = graph.sharers[sharer]
    for part in path_of(member)[len(path_of(sharer)) :]:
        if isinstance(owner, Node) or part not in owner.members:
            raise Mistake(f"`{owner.name}` has no layer `{part}` to share weights with")
        owner = owner.members[part]
    return owner


def _is_tie(one: Member, other: Member) -> bool:
    nodes = map(weighted_node, (one, other))
    return {node.op for node in nodes if node} == {embedding, linear}


def _share(node: Node, member: Member) -> None:
    owner = weighted_node(member)
    if owner is None:
        if isinstance(member, Node) and member.op is None:
            return
        raise Mistake(
            f"`{member.name}` is no `{node.class_name}`, so it has no such weights"
        )
    if owner.inferred is None or node.inferred is None:
        return
    mine, theirs = ({w.name: w.shape for w in n.facts.weights} for n in (node, owner))
    is_tied = {node.op, owner.op} == {embedding, linear}
    if is_tied:
        mine, theirs = {"weight": mine["weight"][::-1]}, {"weight": theirs["weight"]}
    elif node.op is not owner.op and {node.op, owner.op} != {
        self_attention,
        cross_attention,
    }:
        raise Mistake(
            f"this `{node.class_name}` cannot share the weights of "
            f"the `{owner.class_name}` layer `{owner.name}`"
        )
    if UNKNOWN_WEIGHTS in node.facts.weights and any(
        node.options[name] != owner.options[name] for name in ("module", "kwargs")
    ):
        raise Mistake(
            f"`{node.name}` needs the `module` and `kwargs` of `{owner.name}`"
        )
    if mine != theirs:
        raise Mistake(
            f"`{node.name}` needs {_shapes(mine)}{', transposed' * is_tied}, "
            f"but `{owner.name}` has {_shapes(theirs)}"
        )
    if node.frozen and not owner.frozen:
        shared = "`weight` is that" if is_tied else "weights are those"
        raise Mistake(
            f"`{node.name}` is frozen, but its {shared} of `{owner.name}`, which trains",
            hint=f"set `trainable: false` on `{owner.name}`"
            + ", or put `lora` there" * ("lora" in node.entries),
        )
    # Whichever of the two is built first must make the same weights.
    initializers = {
        name: value
        for name, value in owner.options.items()
        if name == "weight_init" or (name.endswith("_init") and not is_tied)
    }
    node.settled = node.facts.with_options(**initializers)
    if is_tied:
        node.tied = owner
    else:
        node.weights_path, node.frozen = owner.weights_path, owner.frozen


def _shapes(weights: dict[str, tuple[int, ...]]) -> str:
    return ", ".join(f"{name} {list(shape)}" for name, shape in weights.items())


def _move(scope: Scope, old: Path, owner: Member, graph: Graph) -> None:
    """Points a sharing scope at its owner, so that both can be one generated class."""
    scope.weights_path = owner.weights_path + scope.weights_path[len(old) :]
    scope.frozen |= owner.frozen
    for member in scope.members.values():
        if isinstance(member, Scope):
            _move(member, old, owner, graph)
