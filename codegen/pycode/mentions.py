"""Finds the names in formatted code. A syntax tree would take a fifth of a render's time."""

import re
from dataclasses import dataclass, field

_WORD = r"[^\W\d]\w*"
_STRING = "|".join(
    rf"{quote}(?:[^\\]|\\.)*?{quote}" for quote in ('"""', "'''", '"', "'")
)
_TOKEN = re.compile(
    rf"""
    \#[^\n]*
    | \b(?:def|class)\ {_WORD} | \b(?:from\ [\w.]+\ )?import\ [^\n]*
    | \b(?:f|rf|fr)(?P<formatted>{_STRING}) | (?:\b[rb]+)?(?:{_STRING})
    | \.(?P<attribute>{_WORD})
    | \b{_WORD}=(?!=)  # a keyword argument: an assignment has spaces
    | \b(?P<name>{_WORD})(?=(?P<dot>\.)?)
    """,
    re.VERBOSE | re.DOTALL,
)
_FIELD = re.compile(r"\{\{|\{([^{}]*)\}")


@dataclass
class Mentions:
    """The names and the attributes in some code, but not in its strings and comments.

    Attributes:
        names: In the order of the source.
        owners: The names of which it takes an attribute, as it does of a module.
    """

    names: dict[str, None] = field(default_factory=dict)
    owners: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)

    def add(self, source: str) -> None:
        for token in _TOKEN.finditer(source):
            if name := token["name"]:
                self.names[name] = None
                if token["dot"]:
                    self.owners.add(name)
            elif token["attribute"]:
                self.attributes.add(token["attribute"])
            elif token["formatted"]:
                self.add(" ".join(_FIELD.findall(token["formatted"])))


def mentions(source: str) -> Mentions:
    found = Mentions()
    found.add(source)
    return found
