"""Expressions as trees, which put in their own brackets when they are printed.

No tree is ever changed: `filled` and `mapped` give new ones. `build.py` has the usual
ways to make them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

_LAMBDA, _CONDITIONAL, _COMPARISON, _UNARY, _POWER, _ATOM = 0, 1, 2, 7, 8, 9
_PRECEDENCE = {
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), _COMPARISON),
    "|": 3,
    "&": 4,
    **dict.fromkeys(("+", "-"), 5),
    **dict.fromkeys(("*", "/", "//", "%"), 6),
    "**": _POWER,
}

Naming = Callable[["Reference"], str]


def _unnamed(reference: Reference) -> str:
    raise AssertionError(f"{reference!r} has no name yet")


class Expression:
    __slots__ = ()

    @property
    def precedence(self) -> int:
        return _ATOM

    @property
    def references(self) -> tuple[Reference, ...]:
        """From left to right, once for each place in which one stands."""
        return ()

    def text(self, name: Naming = _unnamed) -> str:
        raise NotImplementedError

    def operand(self, name: Naming, precedence: int = _ATOM) -> str:
        """The text, in brackets if it binds more weakly than this."""
        text = self.text(name)
        return f"({text})" if self.precedence < precedence else text

    def filled(self, fill: Callable[[Reference], Expression]) -> Expression:
        """With each reference replaced, from left to right."""
        return self

    def mapped(self, change: Callable[[Expression], Expression]) -> Expression:
        """With each node replaced, its parts first."""
        return change(self)

    def nodes(self) -> Iterator[Expression]:
        yield self


@dataclass(frozen=True, slots=True)
class Atom(Expression):
    """Source that is final, such as a number or `self`."""

    source: str

    @property
    def precedence(self) -> int:
        return _UNARY if self.source.startswith("-") else _ATOM

    def text(self, name: Naming = _unnamed) -> str:
        return self.source


@dataclass(frozen=True, slots=True)
class Name(Expression):
    """A global, such as `range` or `math.inf`."""

    dotted: str

    def text(self, name: Naming = _unnamed) -> str:
        return self.dotted


class Reference(Expression):
    """A leaf whose text a later step chooses."""

    __slots__ = ()

    @property
    def references(self) -> tuple[Reference, ...]:
        return (self,)

    def text(self, name: Naming = _unnamed) -> str:
        return name(self)

    def filled(self, fill: Callable[[Reference], Expression]) -> Expression:
        return fill(self)


class Compound(Expression):
    """A node with parts. `label` is its own text, such as an operator or a keyword."""

    __slots__ = ("parts", "label", "_references")

    def __init__(self, parts: Iterable[Expression], label: str = "") -> None:
        self.parts, self.label = tuple(parts), label
        self._references = tuple([r for part in self.parts for r in part.references])

    def nodes(self) -> Iterator[Expression]:
        yield self
        for part in self.parts:
            yield from part.nodes()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Compound) or type(other) is not type(self):
            return False
        return (self.label, self.parts) == (other.label, other.parts)

    def __hash__(self) -> int:
        return hash((self.label, self.parts))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.text(lambda _: '?')})"

    @property
    def references(self) -> tuple[Reference, ...]:
        return self._references

    def filled(self, fill: Callable[[Reference], Expression]) -> Expression:
        if not self._references:
            return self
        return type(self)([part.filled(fill) for part in self.parts], self.label)

    def mapped(self, change: Callable[[Expression], Expression]) -> Expression:
        parts = [part.mapped(change) for part in self.parts]
        return change(type(self)(parts, self.label))

    def _listed(self, name: Naming, start: int = 0) -> str:
        return ", ".join([part.text(name) for part in self.parts[start:]])


class Call(Compound):
    """The function, then its arguments and its `Keyword`s."""

    __slots__ = ()

    @property
    def function(self) -> Expression:
        return self.parts[0]

    @property
    def arguments(self) -> list[Expression]:
        return [part for part in self.parts[1:] if not isinstance(part, Keyword)]

    @property
    def keywords(self) -> dict[str, Expression]:
        return {p.label: p.parts[0] for p in self.parts if isinstance(p, Keyword)}

    def text(self, name: Naming = _unnamed) -> str:
        return f"{self.function.operand(name)}({self._listed(name, 1)})"


class Keyword(Compound):
    __slots__ = ()

    def text(self, name: Naming = _unnamed) -> str:
        return f"{self.label}={self.parts[0].text(name)}"


class Attribute(Compound):
    __slots__ = ()

    def text(self, name: Naming = _unnamed) -> str:
        return f"{self.parts[0].operand(name)}.{self.label}"


class Subscript(Compound):
    """What is indexed, then an index for each axis."""

    __slots__ = ()

    def text(self, name: Naming = _unnamed) -> str:
        return f"{self.parts[0].operand(name)}[{self._listed(name, 1)}]"


class Slice(Compound):
    __slots__ = ()

    def text(self, name: Naming = _unnamed) -> str:
        return ":".join(part.operand(name, _UNARY) for part in self.parts)


class Infix(Compound):
    """Two or more operands, which are combined from the left."""

    __slots__ = ()

    @property
    def precedence(self) -> int:
        return _PRECEDENCE[self.label]

    def text(self, name: Naming = _unnamed) -> str:
        first, *others = self.parts
        level = self.precedence
        # Python reads `a < b == c` as a chain, and people misread `a // b * c`.
        is_rounded = isinstance(first, Infix) and first.label in ("//", "%")
        is_unclear = level in (_COMPARISON, _POWER) or (
            is_rounded and self.label == "*"
        )
        texts = [first.operand(name, level + is_unclear)]
        texts += [part.operand(name, level + 1) for part in others]
        return f" {self.label} ".join(texts)


class Prefix(Compound):
    """`-x` or `~x`, and also `*x` or `**x` among arguments and items."""

    __slots__ = ()

    @property
    def precedence(self) -> int:
        return _UNARY

    def text(self, name: Naming = _unnamed) -> str:
        return self.label + self.parts[0].operand(name)


class Display(Compound):
    """A list, a tuple or a dict. `label` is its brackets, of which a tuple needs none."""

    __slots__ = ()

    def text(self, name: Naming = _unnamed) -> str:
        comma = "," if self.label == "()" and len(self.parts) == 1 else ""
        return f"{self.label[:1]}{self._listed(name)}{comma}{self.label[1:]}"


class Listing(Compound):
    """A dict that has each of its entries on lines of their own."""

    __slots__ = ()

    def text(self, name: Naming = _unnamed) -> str:
        return "{\n" + "".join(f"{part.text(name)},\n" for part in self.parts) + "}"


class Commented(Compound):
    """An entry of a `Listing`, under the comment `label`."""

    __slots__ = ()

    def text(self, name: Naming = _unnamed) -> str:
        return f"# {self.label}\n{self.parts[0].text(name)}"


class Interpolated(Compound):
    """An f-string. `label` is made of names and dots, with a `{}` for each part."""

    __slots__ = ()

    def text(self, name: Naming = _unnamed) -> str:
        fields = ("{" + part.text(name) + "}" for part in self.parts)
        return f'f"{self.label.format(*fields)}"'


class Pair(Compound):
    """An entry of a dict."""

    __slots__ = ()

    def text(self, name: Naming = _unnamed) -> str:
        return ": ".join(part.text(name) for part in self.parts)


class Comprehension(Compound):
    """`[item for variables in iterable]`, with its parts in that order."""

    __slots__ = ()

    def text(self, name: Naming = _unnamed) -> str:
        item, variables, iterable = (part.text(name) for part in self.parts)
        return f"[{item} for {variables} in {iterable}]"


class Conditional(Compound):
    """`then if condition else otherwise`, with its parts in that order."""

    __slots__ = ()

    @property
    def precedence(self) -> int:
        return _CONDITIONAL

    def text(self, name: Naming = _unnamed) -> str:
        texts = (part.operand(name, _CONDITIONAL + 1) for part in self.parts)
        return "{} if {} else {}".format(*texts)


class Lambda(Compound):
    """`label` is its parameters."""

    __slots__ = ()

    @property
    def precedence(self) -> int:
        return _LAMBDA

    def text(self, name: Naming = _unnamed) -> str:
        return f"lambda {self.label}: {self.parts[0].text(name)}"
