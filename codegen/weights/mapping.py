"""Applies a weight map: from someone else's tensors to a model's weights, and back."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codegen.running.arrays import Arrays, too_large_for_float32
from codegen.running.errors import RunError
from codegen.weights.map_files import WILDCARD, Rule

Shapes = Mapping[str, tuple[int, ...]]
_MOST_PROBLEMS = 12
_LONGEST_NAME = 255


class Tensor(NamedTuple):
    """One in a file, which is read only when it is needed."""

    shape: tuple[int, ...]
    read: Callable[[], NDArray[Any]]


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    """A wildcard stands for a number, or for a whole name between dots."""
    parts = []
    for segment in pattern.split("."):
        wildcard = r"([^.]+)" if WILDCARD.fullmatch(segment) else r"(\d{1,9})"
        parts.append(wildcard.join(map(re.escape, WILDCARD.split(segment)[::2])))
    return re.compile(r"\.".join(parts))


def _filled(rule: Rule, pattern: str, name: str) -> Rule | None:
    """The rule without wildcards, if `name` is what this pattern of it stands for."""
    match = _regex(pattern).fullmatch(name) if len(name) <= _LONGEST_NAME else None
    if match is None:
        return None
    values = dict(zip(WILDCARD.findall(pattern), match.groups(), strict=True))

    def fill(text: str) -> str:
        return WILDCARD.sub(lambda found: values.get(found[1], found[0]), text)

    names: dict[str, Any] = {
        key: fill(getattr(rule, key)) for key in ("theirs", "scale", "plus", "copy_of")
    }
    return replace(rule, ours=tuple(map(fill, rule.ours)), **names)


def _refuse(title: str, problems: Sequence[str]) -> None:
    if problems:
        more = len(problems) - _MOST_PROBLEMS
        lines = [*problems[:_MOST_PROBLEMS], *[f"and {more} more"] * (more > 0)]
        raise RunError("\n  ".join([title, *lines]))


class Incoming:
    """The model's weights from their tensors. Names and shapes are checked at once."""

    def __init__(
        self,
        rules: list[Rule],
        tensors: Mapping[str, Tensor],
        shapes: Shapes,
        name: str,
    ) -> None:
        self._tensors, self._shapes = tensors, shapes
        self._title = f"the weights of {name} do not fit the model:"
        found: dict[str, Rule | None] = {}
        for key in sorted(tensors):
            matches = (_filled(rule, rule.theirs, key) for rule in rules)
            found[key] = next(filter(None, matches), None)
        self._rules = [rule for rule in found.values() if rule]
        siblings = {key for rule in self._rules for key in (rule.scale, rule.plus)}
        problems = [
            f"{key} is left over"
            for key in found
            if not (found[key] or key in siblings)
        ]
        sources: dict[str, str] = {}
        for rule in self._rules:
            problems += self._problems_of(rule)
            for path in rule.ours:
                if sources.setdefault(path, rule.theirs) != rule.theirs:
                    problems.append(
                        f"{sources[path]} and {rule.theirs} both give {path}"
                    )
        for path in sorted(shapes.keys() - sources.keys()):
            wanted = rule_for(rules, path)
            hint = "; convert without `lora`" * ("lora_" in path)
            problems.append(
                f"{wanted.theirs} is missing, for {path}"
                if wanted
                else f"no rule gives {path}{hint}"
            )
        _refuse(self._title, problems)

    def __len__(self) -> int:
        return len(self._shapes)

    def __iter__(self) -> Iterator[tuple[str, NDArray[Any]]]:
        for rule in self._rules:
            if self._is_copy(rule):
                own, other = (
                    self._tensors[key].read() for key in (rule.theirs, rule.copy_of)
                )
                if not np.array_equal(own, other, equal_nan=True):
                    _refuse(self._title, [f"{rule.theirs} differs from {rule.copy_of}"])
            elif rule.ours:
                ends = np.cumsum([self._shapes[path][-1:] for path in rule.ours[:-1]])
                x = self._value(rule)
                parts = np.split(x, ends, axis=-1) if rule.ours[1:] else [x]
                for path, part in zip(rule.ours, parts, strict=True):
                    yield path, np.asarray(part, "float32", order="C")

    def _is_copy(self, rule: Rule) -> bool:
        return bool(rule.copy_of) and self._shapes.keys().isdisjoint(rule.ours)

    def _problems_of(self, rule: Rule) -> list[str]:
        key, shape = rule.theirs, self._tensors[rule.theirs].shape
        needed = [rule.scale, rule.plus, rule.copy_of * self._is_copy(rule)]
        if lacking := [x for x in needed if x and x not in self._tensors]:
            return [f"{lacking[0]} is missing, which {key} needs"]
        if self._is_copy(rule) or not rule.ours:
            return []
        if strangers := [path for path in rule.ours if path not in self._shapes]:
            return [f"{key} is left over: the model has no {strangers[0]}"]
        wanted = their_shape(rule, self._shapes)
        if wanted is None:
            ours = ", ".join(f"{x} {list(self._shapes[x])}" for x in rule.ours)
            return [f"the axes in the rule for {key} {list(shape)} do not suit {ours}"]
        if shape != wanted:
            return [
                f"{key} has the shape {list(shape)}, but {' with '.join(rule.ours)} needs {list(wanted)}"
            ]
        if rule.plus and self._tensors[rule.plus].shape != shape:
            return [f"{rule.plus} needs the shape of {key}"]
        if (
            rule.scale
            and np.prod(self._tensors[rule.scale].shape) != shape[rule.scale_axis]
        ):
            return [
                f"{rule.scale} needs a value for each index of axis {rule.scale_axis}"
            ]
        return []

    def _value(self, rule: Rule) -> NDArray[Any]:
        x = self._tensors[rule.theirs].read()
        if x.dtype.kind != "f":
            _refuse(self._title, [f"{rule.theirs} is {x.dtype}, and may be quantised"])
        if x.dtype == np.float64:
            _refuse(self._title, too_large_for_float32({rule.theirs: x}))
        if rule.scale:
            norms = _norms(x := x.astype("float64"), rule.scale_axis)
            x = x * (self._tensors[rule.scale].read().reshape(norms.shape) / norms)
        if rule.plus:
            x = x.astype("float32") + self._tensors[rule.plus].read()
        return x.transpose(_axes(rule, x.ndim))


def _axes(rule: Rule, rank: int) -> tuple[int, ...]:
    if isinstance(rule.transpose, bool):
        return tuple(range(rank))[:: -1 if rule.transpose else 1]
    return rule.transpose


def _norms(x: NDArray[Any], axis: int) -> NDArray[Any]:
    others = tuple(each for each in range(x.ndim) if each != axis)
    norms: NDArray[Any] = np.sqrt(np.square(x).sum(others, keepdims=True))
    return norms


def their_shape(rule: Rule, shapes: Shapes) -> tuple[int, ...] | None:
    """None, if the rule's steps cannot give weights of these shapes."""
    first, *others = parts = [shapes[path] for path in rule.ours]
    if others and not all(part and part[:-1] == first[:-1] for part in parts):
        return None
    whole = (*first[:-1], sum(part[-1] for part in parts)) if others else first
    axes = _axes(rule, len(whole))
    if len(axes) != len(whole) or (rule.scale and rule.scale_axis >= len(whole)):
        return None
    return tuple(whole[axes.index(axis)] for axis in range(len(axes)))


def rule_for(rules: list[Rule], path: str) -> Rule | None:
    """The first that gives one of our weights."""
    matches = (_filled(rule, own, path) for rule in rules for own in rule.ours)
    return next(filter(None, matches), None)


def outgoing(rules: list[Rule], weights: Arrays) -> Arrays:
    """Their tensors, but for those that the map calls unused."""
    tensors: Arrays = {}
    problems = []
    shapes = {path: x.shape for path, x in weights.items()}
    found = {path: rule_for(rules, path) for path in sorted(weights)}
    for path, rule in found.items():
        if rule is None:
            hint = "; `--merge-lora` adds it to its weight" * ("lora_" in path)
            problems.append(f"no rule gives {path}{hint}")
        elif WILDCARD.search(rule.theirs):
            problems.append(f"{path} does not tell which {rule.theirs} it is")
        elif not weights.keys() >= set(rule.ours) or their_shape(rule, shapes) is None:
            problems.append(f"the rule for {rule.theirs} does not suit {path}")
        elif any(found[part] != rule for part in rule.ours):
            problems.append(f"{rule.theirs} shares a weight with another rule")
        elif path == rule.ours[0]:
            parts = [weights[each] for each in rule.ours]
            x = np.concatenate(parts, -1) if parts[1:] else parts[0]
            x = np.asarray(x.transpose(np.argsort(_axes(rule, x.ndim))), order="C")
            if tensors.setdefault(rule.theirs, x) is not x:
                problems.append(f"two weights give {rule.theirs}")
            if rule.scale:
                tensors[rule.scale] = _norms(x, rule.scale_axis)
            if rule.plus:
                tensors[rule.plus] = np.zeros_like(x)
    _refuse("the map cannot run backwards:", problems)
    for rule in (rule for rule in rules if rule.copy_of):
        for key in list(tensors):
            if copy := _filled(rule, rule.copy_of, key):
                tensors.setdefault(copy.theirs, tensors[key])
    return tensors
