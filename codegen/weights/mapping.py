"""Applies a weight map: from someone else's tensors to a model's weights, and back."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codegen.diagnostics import printable
from codegen.running.arrays import Arrays, too_large_for_float32
from codegen.running.errors import RunError
from codegen.spec.limits import MAX_NAME_LENGTH
from codegen.weights.limits import MAX_COMPARISONS, MAX_TENSORS
from codegen.weights.map_files import WILDCARD, Rule

Shapes = Mapping[str, tuple[int, ...]]
# A rule, with one of the names in it.
_Pattern = tuple[Rule, str]
_NOT_BACKWARDS = "the map cannot run backwards:"
_MOST_PROBLEMS = 12
_LONGEST_PROBLEM = 4 * MAX_NAME_LENGTH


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


def _matches(
    patterns: list[_Pattern], names: Collection[str]
) -> Iterator[tuple[_Pattern, re.Match[str]]]:
    """Each pattern in turn, with each name that it stands for."""
    wild = {text for _, text in patterns if WILDCARD.search(text)}
    if sum(text in wild for _, text in patterns) * len(names) > MAX_COMPARISONS:
        raise RunError(
            f"trying the map's wildcards on {len(names):,} names "
            f"passes the limit of {MAX_COMPARISONS:,} comparisons"
        )
    for rule, text in patterns:
        if text in wild or text in names:
            candidates = list(names) if text in wild else [text]
            for match in filter(None, map(_regex(text).fullmatch, candidates)):
                yield (rule, text), match


def _first_rules(patterns: list[_Pattern], names: Collection[str]) -> dict[str, Rule]:
    """For each name that has one, without its wildcards."""
    found = {}
    for pattern, match in _matches(patterns, names):
        if match.string not in found:
            found[match.string] = _filled(pattern, match)
    return found


def _filled(pattern: _Pattern, match: re.Match[str]) -> Rule:
    rule, own = pattern
    values = dict(zip(WILDCARD.findall(own), match.groups(), strict=True))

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
        shown = [printable(line[:_LONGEST_PROBLEM]) for line in lines]
        raise RunError("\n  ".join([title, *shown]))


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
        found = _first_rules([(rule, rule.theirs) for rule in rules], tensors)
        self._rules = [found[key] for key in sorted(found)]
        siblings = {key for rule in self._rules for key in (rule.scale, rule.plus)}
        left_over = tensors.keys() - found.keys() - siblings
        problems = [f"{key} is left over" for key in sorted(left_over)]
        sources: dict[str, str] = {}
        for rule in self._rules:
            problems += self._problems_of(rule)
            for path in rule.ours:
                if path in sources:
                    problems.append(
                        f"{sources[path]} and {rule.theirs} both give {path}"
                    )
                sources.setdefault(path, rule.theirs)
        missing = shapes.keys() - sources.keys()
        wanted = _rules_for(rules, missing)
        for path in sorted(missing):
            hint = "; convert without `lora`" * ("lora_" in path)
            problems.append(
                f"{wanted[path].theirs} is missing, for {path}"
                if path in wanted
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
        x = self._floats(rule.theirs)
        # Infinities and NaNs that a file holds pass through, as in a plain copy.
        with np.errstate(invalid="ignore"):
            if rule.scale:
                norms = _norms(x := x.astype("float64"), rule.scale_axis)
                if not norms.all():
                    problem = (
                        f"{rule.theirs} has a part of length 0, which no scale fits"
                    )
                    _refuse(self._title, [problem])
                x = x * (self._floats(rule.scale).reshape(norms.shape) / norms)
            if rule.plus:
                x = x.astype("float64") + self._floats(rule.plus)
        self._check_range(rule.theirs, x)
        return x.transpose(_axes(rule, x.ndim))

    def _floats(self, key: str) -> NDArray[Any]:
        x = self._tensors[key].read()
        if x.dtype.kind != "f":
            _refuse(self._title, [f"{key} is {x.dtype}, and may be quantised"])
        self._check_range(key, x)
        return x

    def _check_range(self, key: str, x: NDArray[Any]) -> None:
        if x.dtype.itemsize > np.float32().itemsize:
            _refuse(self._title, too_large_for_float32({key: x}))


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


def _rules_for(rules: list[Rule], paths: Collection[str]) -> dict[str, Rule]:
    """The first that gives each of these weights of ours."""
    return _first_rules([(rule, own) for rule in rules for own in rule.ours], paths)


def outgoing(rules: list[Rule], weights: Arrays) -> Arrays:
    """Their tensors, but for those that the map calls unused."""
    tensors: Arrays = {}
    problems = []
    shapes = {path: x.shape for path, x in weights.items()}
    found = _rules_for(rules, weights)
    for path in sorted(weights):
        if (rule := found.get(path)) is None:
            hint = "; `--merge-lora` adds it to its weight" * ("lora_" in path)
            problems.append(f"no rule gives {path}{hint}")
        elif WILDCARD.search(rule.theirs):
            problems.append(f"{path} does not tell which {rule.theirs} it is")
        elif not weights.keys() >= set(rule.ours) or their_shape(rule, shapes) is None:
            problems.append(f"the rule for {rule.theirs} does not suit {path}")
        elif any(found.get(part) != rule for part in rule.ours):
            problems.append(f"{rule.theirs} shares a weight with another rule")
        elif path == rule.ours[0]:
            for key, x in _their_tensors(rule, weights):
                if key in tensors:
                    problems.append(f"two weights give {key}")
                tensors[key] = x
    _refuse(_NOT_BACKWARDS, problems)
    _add_copies(rules, tensors)
    return tensors


def _their_tensors(rule: Rule, weights: Arrays) -> Iterator[tuple[str, NDArray[Any]]]:
    parts = [weights[path] for path in rule.ours]
    x = np.concatenate(parts, -1) if parts[1:] else parts[0]
    x = np.asarray(x.transpose(np.argsort(_axes(rule, x.ndim))), order="C")
    if rule.scale:
        norms = _norms(x.astype("float64"), rule.scale_axis)
        yield rule.scale, np.asarray(norms, x.dtype)
        # Zeros need a direction too, or the weight norm would divide 0 by 0.
        x = np.where(norms == 0, np.ones_like(x), x)
    yield rule.theirs, x
    if rule.plus:
        yield rule.plus, np.zeros_like(x)


def _add_copies(rules: list[Rule], tensors: Arrays) -> None:
    patterns = [(rule, rule.copy_of) for rule in rules if rule.copy_of]
    for pattern, match in _matches(patterns, tensors):
        key = _filled(pattern, match).theirs
        if not WILDCARD.search(key):  # else nothing tells which copies they have
            tensors.setdefault(key, tensors[match.string])
        if len(tensors) > MAX_TENSORS:
            _refuse(_NOT_BACKWARDS, [f"it passes the limit of {MAX_TENSORS:,} tensors"])
