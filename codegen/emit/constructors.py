"""The attributes of each instance, and the lines of the constructor that makes them."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from codegen.dims.dim import identifier
from codegen.emit.attributes import Attribute, Part, name_by_keys
from codegen.emit.grouping import class_of
from codegen.emit.holes import Hole, Index, index_in, with_plain_indices
from codegen.emit.sizes import Sizes
from codegen.ir.nodes import Scope
from codegen.lowering.dialect import ModuleTree
from codegen.lowering.references import Member, OwnInitializer, Setting, WeightsPath
from codegen.pycode.build import (
    SELF,
    attribute,
    call,
    joined,
    method,
    subscript,
    tree,
)
from codegen.pycode.names import Names
from codegen.pycode.tree import Atom, Comprehension, Expression, Reference


class Definition(NamedTuple):
    """A line of a constructor."""

    target: str
    code: Expression


@dataclass
class Construction:
    """How a finished instance is made."""

    class_name: str
    takes_init: bool
    arguments: list[Hole]


class Constructors:
    def __init__(
        self,
        sizes: Sizes,
        parts: Iterable[Part],
        reserved: frozenset[str],
        module_tree: ModuleTree | None,
    ) -> None:
        self._sizes, self._module_tree = sizes, module_tree
        self.names: dict[Scope, Names] = defaultdict(lambda: Names(reserved))
        self.attributes: dict[Scope, list[Attribute]] = defaultdict(list)
        self.constructions: dict[Scope, Construction] = {}
        self._attribute_of: dict[Part, Attribute] = {}
        # An instance stands where its last member does: after all that it reads.
        order: dict[Part, None] = {}
        for part in parts:
            while isinstance(part, Member) or part.parent is not None:
                order.pop(part, None)
                order[part] = None
                part = class_of(_holder(part))
        for part in order:
            self._add(part)
        self._places: dict[Part, int] = {}
        for own in itertools.chain(*self.attributes.values()):
            if own.repeat is not None:
                depth = len(own.repeat.path)
                numbers = {part: int(part.path[depth]) for part in own.parts}
                own.parts.sort(key=numbers.__getitem__)
                self._places.update(zip(own.parts, itertools.count()))
        self.keys: dict[str, str] = {}
        if module_tree:
            self.keys = name_by_keys(self.attributes, self.names, module_tree.key_of)
        for owner, attributes in self.attributes.items():
            for own in attributes:
                own.name = own.name or self.names[owner].take("_".join(own.path))

    def _add(self, part: Part) -> None:
        holder = _holder(part)
        owner, repeat = class_of(holder), holder if holder.kind == "repeat" else None
        if repeat is None or repeat not in self._attribute_of:
            path = (repeat or part).path[len(owner.path) :]
            path = path[1:] if holder.kind == "losses" and len(path) > 1 else path
            own = Attribute(path, repeat)
            self.attributes[owner].append(own)
            self._attribute_of[repeat or part] = own
        self._attribute_of[part] = self._attribute_of[repeat or part]
        self._attribute_of[part].parts.append(part)

    def access(self, part: Part, owner: Scope) -> Expression:
        """The way from `self`, in a method of `owner`, to a member, instance or list."""
        own, holder = self._attribute_of[part], class_of(_holder(part))
        code = attribute(
            SELF if holder is owner else self.access(holder, owner), own.name
        )
        if own.repeat is None or own.repeat is part:
            return code
        return subscript(code, index_in(own.repeat, self._places[part]))

    def list_of(self, repeat: Scope, owner: Scope) -> Expression | None:
        """The way to the instances of a `repeat`, unless they need no object."""
        return self.access(repeat, owner) if repeat in self._attribute_of else None

    def lines(self, owner: Scope) -> list[Definition]:
        lines: list[Definition] = []
        own_dims: dict[str, Hole] = {}
        for own in self.attributes[owner]:
            known = len(own_dims)
            made = [self._make(part, owner, own_dims) for part in own.parts]
            new_dims = itertools.islice(own_dims.items(), known, None)
            lines += itertools.starmap(Definition, new_dims)
            code = _as_list(made, own.repeat) if own.repeat else made[0]
            if kinds := self._module_tree:
                code = call(kinds.sequence, code) if own.repeat else code
                holders = (
                    Definition(f"self.{x}", call(kinds.container)) for x in own.holders
                )
                lines += [line for line in holders if line not in lines]
            lines.append(Definition(f"self.{own.name}", code))
        return lines

    def streams(self, owner: Scope) -> list[int]:
        """The numbers of the random streams, in the order in which they are made."""
        return [
            number
            for own in self.attributes[owner]
            for part in own.parts
            for number in (
                part.streams if isinstance(part, Member) else self.streams(part)
            )
        ]

    def _make(self, part: Part, owner: Scope, own_dims: dict[str, Hole]) -> Expression:
        if isinstance(part, Scope):
            construction = self.constructions[part]
            path = WeightsPath(part.weights_path, part.frozen)
            init = [_init(path, part, owner)] if construction.takes_init else []
            is_root = owner.parent is None
            arguments = {
                hole.hint: hole.value if is_root else _passed_on(hole, part, owner)
                for hole in construction.arguments
            }
            return call(construction.class_name, *init, **arguments)

        def resolve(reference: Reference) -> Expression:
            if isinstance(reference, WeightsPath):
                return _init(reference, part, owner)
            if isinstance(reference, Setting):
                return self._sizes.write(reference, owner, own_dims)
            assert isinstance(reference, OwnInitializer), "a constructor has no tensors"
            return reference

        return part.value.filled(resolve)


def _passed_on(argument: Hole, instance: Scope, owner: Scope) -> Hole:
    """An argument that `owner` may have to take itself, under the spec's name for it."""
    options = instance.spec.options if instance.spec else {}
    entry = options.get(argument.hint) or options.get(
        argument.hint.removesuffix("_dim")
    )
    if entry and entry.text and owner.module:
        if entry.text in owner.module.dims:
            return replace(argument, hint=identifier(entry.text))
        if entry.text in owner.module.params:
            return replace(argument, hint=entry.text)
    return argument


def _holder(part: Part) -> Scope:
    holder = part.scope if isinstance(part, Member) else part.parent
    assert holder is not None
    return holder


def _init(weights: WeightsPath, part: Part, owner: Scope) -> Expression:
    """The initialiser for a path, from that of the instance that is being made."""
    prefix, path, holder = owner.weights_path, weights.path, _holder(part)
    is_inside = path[: len(prefix)] == prefix and len(path) > len(prefix)
    is_inside &= weights.frozen or not owner.frozen
    start = OwnInitializer() if is_inside else attribute(OwnInitializer(), "root")
    if weights.frozen and not (is_inside and owner.frozen):
        start = method(start, "frozen")
    path = path[len(prefix) :] if is_inside else path
    number: list[Expression] = []
    if holder.kind == "repeat" and path[-1] == part.path[len(holder.path)]:
        path, number = path[:-1], [index_in(holder, path[-1])]
    elif holder.kind == "repeat" and path[-1].isdecimal():
        path, number = path[:-1], [Atom(path[-1])]
    names = [".".join(path)] if path else []
    return joined("/", (start, *names, *number))


def _as_list(made: list[Expression], repeat: Scope) -> Expression:
    """A comprehension for each run of instances that are made alike."""
    count, counter = len(made), Atom("i")
    if count > 1 and len(set(map(with_plain_indices, made))) == 1:
        return Comprehension((made[0], Atom("_"), call("range", count)))
    general = [
        _counted(code, index_in(repeat, i), counter) for i, code in enumerate(made)
    ]
    pieces: list[list[Expression] | Expression] = []
    for code, run in itertools.groupby(range(count), general.__getitem__):
        start, *others = run
        if others or count == 1:
            variable = Atom("_") if code == made[start] else counter
            stop = start + 1 + len(others)
            numbers = call("range", start, stop) if start else call("range", stop)
            pieces.append(Comprehension((code, variable, numbers)))
        elif pieces and isinstance(pieces[-1], list):
            pieces[-1].append(made[start])
        else:
            pieces.append([made[start]])
    return joined("+", map(tree, pieces))


def _counted(code: Expression, index: Index, counter: Expression) -> Expression:
    return code.filled(lambda reference: counter if reference == index else reference)
