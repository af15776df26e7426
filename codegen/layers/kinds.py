"""The kinds of value that an option takes, each with its check and its description."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from codegen.diagnostics import Mistake, did_you_mean, quoted_list
from codegen.dims import Dim
from codegen.dims.pending import Pending
from codegen.dims.tensor_type import FLOAT


@dataclass(frozen=True)
class Word:
    """Text that names no param and no dim: a keyword, or else the `mistake`."""

    text: str
    mistake: Mistake = field(compare=False)

    @property
    def is_name(self) -> bool:
        return self.text.replace(".", "_").replace(":", "_").isidentifier()

    @property
    def typing_hint(self) -> str | None:
        """For characters that only look right, such as a typographic minus."""
        return None if self.text.isascii() else self.mistake.hint


@dataclass(frozen=True)
class Invocation:
    """A call that only an option's kind can understand: `normal(stddev=0.02)`."""

    function: str
    keywords: Mapping[str, Any]


class Slot(str):
    """In an option with `variables`, the name under which its layer has a tensor."""


def describe(value: object) -> str:
    if isinstance(value, Word):
        return f"`{value.text}`"
    if isinstance(value, Invocation):
        return f"a call of `{value.function}`"
    if isinstance(value, Dim):
        return f"the dim `{value}`"
    if isinstance(value, tuple):
        return f"a list of {len(value)}"
    if isinstance(value, str):
        return f"the text `{value}`"
    return "`null`" if value is None else f"`{str(value).lower()}`"


class Kind:
    """What an option accepts.

    Attributes:
        keywords: Words that beat a param of the same name. Only those of format 1
            belong here: a keyword that is added later loses to a param.
        variables: The names that the option is an expression over. `convert` then
            gets it as nested tuples `(class name, operand, ...)`. An operand may be
            a `Slot`, such as "mask.0".
        takes_text: Whether a quoted `"007"` is that text to it, and not a number.
        takes_mapping: Whether it reads `{a: 1}` as `dict(a=1)`.
    """

    description = "an expression over layers"
    keywords: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    takes_text = False
    takes_mapping = False

    def convert(self, value: Any) -> Any:
        """The option's value, in its one normal form."""
        return value

    def refuse(self, value: object) -> Mistake:
        if isinstance(value, Word) and not self.keywords:
            return value.mistake
        word = value.text if isinstance(value, Word) else value
        hint = did_you_mean(word, self.keywords) if isinstance(word, str) else None
        if isinstance(value, Word):
            hint = value.typing_hint or hint
        return Mistake(f"expected {self.description}, not {describe(value)}", hint=hint)


class Integer(Kind):
    """A whole number. A static dim stands for its size."""

    def __init__(self, least: int | None = None, allowed: tuple[int, ...] = ()) -> None:
        self.least, self.allowed = least, allowed
        self.description = "a whole number"
        if allowed:
            self.description = " or ".join(map(str, allowed))
        elif least is not None:
            self.description += f" of at least {least}"

    def convert(self, value: Any) -> int:
        if isinstance(value, Dim):
            value = value.static_size
        if isinstance(value, Pending):
            return value
        if isinstance(value, Word) and self.allowed:  # a keyword, rather than a param
            message = f"expected {self.description}, not `{value.text}`"
            raise Mistake(message, hint=value.typing_hint)
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if not isinstance(value, int) or isinstance(value, bool):
            raise self.refuse(value)
        if abs(value) >= 2**31:
            raise Mistake(f"{value} is past the limit of {2**31 - 1} on whole numbers")
        too_small = self.least is not None and value < self.least
        if too_small or (self.allowed and value not in self.allowed):
            raise self.refuse(value)
        return value


class Real(Kind):
    """A number from `least` up to, but not including, `below`."""

    def __init__(self, least: float | None = None, below: float | None = None) -> None:
        self.least, self.below = least, below
        bounds = [f"at least {least}"] * (least is not None)
        bounds += [f"below {below}"] * (below is not None)
        self.description = (
            "a number" + (" that is " * bool(bounds)) + " and ".join(bounds)
        )

    def convert(self, value: Any) -> float:
        if isinstance(value, Pending):
            return value
        if not isinstance(value, int | float) or isinstance(value, bool):
            raise self.refuse(value)
        too_small = self.least is not None and value < self.least
        too_large = self.below is not None and value >= self.below
        if too_small or too_large or math.isnan(value):
            raise self.refuse(value)
        return value + 0.0


class Boolean(Kind):
    description = "`true` or `false`"
    keywords = ("true", "false")

    def convert(self, value: Any) -> bool:
        if not isinstance(value, bool):
            raise self.refuse(value)
        return value


class Text(Kind):
    """Text as it is written, or the text of a param."""

    description = "a text"
    takes_text = True

    def convert(self, value: Any) -> str:
        if isinstance(value, Word):
            return value.text
        if isinstance(value, tuple | Invocation) or value is None:
            raise self.refuse(value)
        return str(value)


class Keyword(Kind):
    """One of some words.

    `synonyms` maps other spellings to them. `later` are words that came after the first
    release, and so lose to a param of their name.
    """

    def __init__(
        self,
        *words: str,
        synonyms: Mapping[str, str] | None = None,
        later: tuple[str, ...] = (),
    ) -> None:
        self.words, self.synonyms = (*words, *later), synonyms or {}
        self.keywords = (*words, *self.synonyms)
        self.description = "one of " + quoted_list(self.words)

    def convert(self, value: Any) -> str:
        word = value.text if isinstance(value, Word) else value
        if not isinstance(word, str) or word not in (*self.words, *self.synonyms):
            raise self.refuse(value)
        return self.synonyms.get(word, word)


class NewDim(Kind):
    """A dim that the result will have: a declared one, arithmetic, or a bare size."""

    description = "a dim or a size"

    def convert(self, value: Any) -> Dim | int:
        if isinstance(value, Dim):
            return value
        if not isinstance(value, int | float):
            raise self.refuse(value)
        return POSITIVE.convert(value)


class Axis(Kind):
    """A dim of the input: by name, by path (`pool0.time`) or by its size."""

    description = "a dim"

    def convert(self, value: Any) -> Dim | int | Word:
        if isinstance(value, Dim) or (isinstance(value, Word) and "." in value.text):
            return value
        if not isinstance(value, int) or isinstance(value, bool):
            raise self.refuse(value)
        if value < 1:
            raise Mistake(
                "axes are chosen by dim, never by position", hint="name the dim"
            )
        return value


class ListOf(Kind):
    """A list. A single value is a list of one."""

    def __init__(self, item: Kind, may_be_empty: bool = False) -> None:
        self.item, self.may_be_empty, self.keywords = item, may_be_empty, item.keywords
        self.description = f"{item.description}, or a list of them"

    def convert(self, value: Any) -> tuple[Any, ...]:
        items = value if isinstance(value, tuple) else (value,)
        if not items and not self.may_be_empty:
            raise self.refuse(value)
        return tuple(self.item.convert(item) for item in items)


class Padding(Kind):
    """A keyword, `[left, right]`, or a list with one of those for each axis."""

    keywords = ("valid", "same", "causal")
    description = "`valid`, `same`, `causal` or `[left, right]`, or one for each axis"

    def convert(self, value: Any) -> tuple[str | tuple[int, ...], ...]:
        one_for_each = isinstance(value, tuple) and not all(
            isinstance(item, int | Dim) for item in value
        )
        return tuple(map(self._one_axis, value if one_for_each else (value,)))

    def _one_axis(self, value: Any) -> str | tuple[int, ...]:
        if isinstance(value, tuple) and len(value) == 2:
            return tuple(map(NATURAL.convert, value))
        word = value.text if isinstance(value, Word) else value
        if not isinstance(word, str) or word not in self.keywords:
            raise self.refuse(value)
        return word


TENSOR = Kind()
BOOLEAN = Boolean()
TEXT = Text()
INTEGER = Integer()
NATURAL = Integer(least=0)
POSITIVE = Integer(least=1)
DIRECTION = Integer(allowed=(1, -1))
REAL = Real()
NON_NEGATIVE = Real(least=0)
RATE = Real(least=0, below=1)
NEW_DIM = NewDim()
AXIS = Axis()
AXES = ListOf(AXIS)
PADDING = Padding()
DTYPE = Keyword(FLOAT, "int32", "int64", "bool")
