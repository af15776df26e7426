"""The attributes of each instance, and the lines of the constructor that makes them."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from codegen.dims.dim import identifier
from codegen.graph.nodes import Path, Scope
from codegen.targets.python.code import (
    MARK,
    Code,
    Member,
    Setting,
    WeightsPath,
    call,
    class_of,
    literal,
)
from codegen.targets.python.names import Names
from codegen.targets.python.repeats import INDEX, index_mark, plain_indices
from codegen.targets.python.settings import Hole, Sizes

Part = Member | Scope


@dataclass
class Construction:
    """How a finished instance is made."""

    class_name: str
    takes_init: bool
    arguments: list[Hole]


@dataclass
class _Attribute:
    name: str
    repeat: Scope | None
    parts: list[Part] = field(default_factory=list)


class Constructors:
    def __init__(
        self,
        code: Code,
        sizes: Sizes,
        callers: Iterable[Scope],
        reserved: frozenset[str],
        module_list: str,
    ) -> None:
        self._code, self._sizes, self._module_list = code, sizes, module_list
        self.names: dict[Scope, Names] = defaultdict(lambda: Names(reserved))
        self.attributes: dict[Scope, list[_Attribute]] = defaultdict(list)
        self.constructions: dict[Scope, Construction] = {}
        self._attribute_of: dict[Part, _Attribute] = {}
        # An instance stands where its last member does: after all that it reads.
        order: dict[Part, None] = {}
        parts: list[Part] = [*callers, *code.members]
        for part in parts:
            while isinstance(part, Member) or part.parent is not None:
                order.pop(part, None)
                order[part] = None
                part = class_of(_holder(part))
        for part in order:
            self._add(part)
        self._places: dict[Part, int] = {}
        for attribute in itertools.chain(*self.attributes.values()):
            if attribute.repeat is not None:
                depth = len(attribute.repeat.path)
                numbers = {part: int(part.path[depth]) for part in attribute.parts}
                attribute.parts.sort(key=numbers.__getitem__)
                self._places.update(zip(attribute.parts, itertools.count()))

    def _add(self, part: Part) -> None:
        holder = _holder(part)
        owner, repeat = class_of(holder), holder if holder.kind == "repeat" else None
        if repeat is None or repeat not in self._attribute_of:
            path = (repeat or part).path[len(owner.path) :]
            path = path[1:] if holder.kind == "losses" and len(path) > 1 else path
            attribute = _Attribute(self.names[owner].take("_".join(path)), repeat)
            self.attributes[owner].append(attribute)
            self._attribute_of[repeat or part] = attribute
        self._attribute_of[part] = self._attribute_of[repeat or part]
        self._attribute_of[part].parts.append(part)

    def access(self, part: Part, owner: Scope) -> str | None:
        """The way from `self`, in a method of `owner`, to a member, instance or list."""
        if part not in self._attribute_of:
            return None
        attribute, holder = self._attribute_of[part], class_of(_holder(part))
        text = f"{'self' if holder is owner else self.access(holder, owner)}.{attribute.name}"
        if attribute.repeat is None or attribute.repeat is part:
            return text
        return f"{text}[{index_mark(attribute.repeat, str(self._places[part]))}]"

    def lines(self, owner: Scope) -> list[str]:
        lines: list[str] = []
        own_dims: dict[str, str] = {}
        for attribute in self.attributes[owner]:
            known = len(own_dims)
            texts = [self._make(part, owner, own_dims) for part in attribute.parts]
            lines += [
                f"{name} = {text}"
                for name, text in itertools.islice(own_dims.items(), known, None)
            ]
            value = _as_list(texts, attribute.repeat) if attribute.repeat else texts[0]
            if attribute.repeat and self._module_list:
                value = call(self._module_list, value)
            lines.append(f"self.{attribute.name} = {plain_indices(value)}")
        return lines

    def streams(self, owner: Scope) -> list[int]:
        """The numbers of the random streams, in the order in which they are made."""
        return [
            number
            for attribute in self.attributes[owner]
            for part in attribute.parts
            for number in (
                part.streams if isinstance(part, Member) else self.streams(part)
            )
        ]

    def _make(self, part: Part, owner: Scope, own_dims: dict[str, str]) -> str:
        if isinstance(part, Scope):
            construction = self.constructions[part]
            path = WeightsPath(part.weights_path, part.frozen)
            init = [_init(path, part, owner)] if construction.takes_init else []
            is_root = owner.parent is None
            arguments = {
                h.hint: h.text if is_root else _passed_on(h, part, owner)
                for h in construction.arguments
            }
            return call(construction.class_name, *init, **arguments)

        def resolve(match: re.Match[str]) -> str:
            reference = self._code.references[int(match[1])]
            if isinstance(reference, WeightsPath):
                return _init(reference, part, owner)
            assert isinstance(reference, Setting), "a constructor has no tensors"
            return self._sizes.write(reference, owner, own_dims)

        return MARK.sub(resolve, part.text)


def _passed_on(argument: Hole, instance: Scope, owner: Scope) -> Hole:
    """An argument that `owner` may have to take itself, under the spec's name for it."""
    options = instance.spec.options if instance.spec else {}
    entry = options.get(argument.hint) or options.get(
        argument.hint.removesuffix("_dim")
    )
    if entry and entry.text and owner.module:
        if entry.text in owner.module.dims:
            return argument._replace(hint=identifier(entry.text))
        if entry.text in owner.module.params:
            return argument._replace(hint=entry.text)
    return argument


def _holder(part: Part) -> Scope:
    holder = part.scope if isinstance(part, Member) else part.parent
    assert holder is not None
    return holder


def _init(weights: WeightsPath, part: Part, owner: Scope) -> str:
    """The initialiser for a path, from that of the instance that is being made."""
    prefix, path, holder = owner.weights_path, weights.path, _holder(part)
    is_inside = path[: len(prefix)] == prefix and len(path) > len(prefix)
    is_inside &= weights.frozen or not owner.frozen
    text = "init" if is_inside else "init.root"
    if weights.frozen and not (is_inside and owner.frozen):
        text += ".frozen()"
    path = path[len(prefix) :] if is_inside else path
    if holder.kind == "repeat" and path[-1] == part.path[len(holder.path)]:
        return f"{text}{_joined(path[:-1])} / {index_mark(holder, path[-1])}"
    if holder.kind == "repeat" and path[-1].isdecimal():
        return f"{text}{_joined(path[:-1])} / {path[-1]}"
    return text + _joined(path)


def _joined(path: Path) -> str:
    return f" / {literal('.'.join(path))}" if path else ""


def _as_list(texts: list[str], repeat: Scope) -> str:
    """A comprehension for the instances that are made alike; the first often is not."""
    general = [
        text.replace(index_mark(repeat, str(i)), "\x0e") for i, text in enumerate(texts)
    ]
    if len({plain_indices(text) for text in texts}) == 1 and len(texts) > 1:
        return f"[{texts[0]} for _ in range({len(texts)})]"
    start = len(texts) - 1
    while start and general[start - 1] == general[-1]:
        start -= 1
    if start and len(texts) - start < 2:
        return f"[{', '.join(texts)}]"
    bounds = f"{start}, {len(texts)}" if start else str(len(texts))
    counter = "i" if "\x0e" in INDEX.sub("", general[-1]) else "_"
    each = plain_indices(general[-1]).replace("\x0e", "i")
    comprehension = f"[{each} for {counter} in range({bounds})]"
    return f"[{', '.join(texts[:start])}] + {comprehension}" if start else comprehension
