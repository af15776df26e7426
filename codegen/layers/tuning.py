"""The options of every layer that came after the first release.

A module's own param or dim of such a name wins over the option.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from codegen.diagnostics import Mistake, did_you_mean
from codegen.dims import Dim
from codegen.layers.declaration import Option
from codegen.layers.kinds import (
    BOOLEAN,
    NON_NEGATIVE,
    POSITIVE,
    RATE,
    Invocation,
    Kind,
    ListOf,
    Real,
    Word,
)


class Pattern(Kind):
    description = 'a path such as `att.query`, `0..7` or `"*.conv"`'

    def convert(self, value: Any) -> str:
        if isinstance(value, Word):
            return value.text
        if isinstance(value, Dim) and value.path:  # a layer may be called like a dim
            return value.path.rpartition(".")[2]
        if not isinstance(value, int | str) or isinstance(value, bool):
            raise self.refuse(value)
        return str(value)


PATTERNS = ListOf(Pattern(), may_be_empty=True)


class Lora(NamedTuple):
    rank: int
    alpha: float
    paths: tuple[str, ...]


class LoraKind(Kind):
    description = "a mapping with `rank`, and optionally `paths` and `alpha`"
    takes_mapping = True

    def convert(self, value: Any) -> Lora:
        if not isinstance(value, Invocation) or value.function != "dict":
            raise self.refuse(value)
        given = value.keywords
        for key in sorted(given.keys() - set(Lora._fields)):
            hint = did_you_mean(key, Lora._fields) or "it has `rank`, `paths`, `alpha`"
            raise Mistake(f"`lora` has no key `{key}`", hint=hint)
        if "rank" not in given:
            raise Mistake("`lora` needs `rank`", hint="write `lora: {rank: 8}`")
        rank = POSITIVE.convert(given["rank"])
        alpha = Real(least=0, below=math.inf).convert(given.get("alpha", rank))
        return Lora(rank, alpha, ListOf(Pattern()).convert(given.get("paths", "*")))


TUNING_OPTIONS = {
    "freeze": Option(PATTERNS, "The layers inside it that do not train.", None),
    "lora": Option(
        LoraKind(), "Adds low-rank adapters, and freezes all else in it.", None
    ),
    "weight_dropout": Option(RATE, "The rate of dropout on its weights.", None),
    "weight_noise": Option(
        NON_NEGATIVE, "The standard deviation of normal noise on its weights.", None
    ),
    "layer_drop": Option(
        RATE, "How often an instance gives its first input in training.", 0.0
    ),
    "recompute": Option(
        BOOLEAN, "Whether an instance runs again for gradients, to save memory.", False
    ),
}
