"""Reads a mapping of options, and knows which of them nothing has read.

Every option of a source comes through here, and meets one of four ends: a translation
gets it, it is lost with a warning, it is passed over for a stated reason, or it stays
unread, which is an error.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from codegen.returnn.importer.problems import Foreign, Unsupported
from codegen.returnn.importer.reading.dim_tags import as_sizes, dim_size
from codegen.returnn.importer.reading.option_forms import (
    MAPPING,
    NUMBER,
    Form,
    form_of,
    python_in,
)

REQUIRED: Any = object()


class Options:
    """The options of a layer or an input, or a mapping among them.

    Args:
        owner: The class whose options these are, or the option that holds them.
    """

    def __init__(self, given: Mapping[str, Any], owner: str) -> None:
        self.given, self.owner = given, owner
        self._read = {name for name in given if name.startswith("#")}
        self._lost: dict[str, None] = {}
        self._inner: dict[str, Options] = {}

    def raw(self, name: str, default: Any = None) -> Any:
        """An option as it stands, for a reader that tells None from absent."""
        self._read.add(name)
        return self.given.get(name, default)

    def get(self, name: str, default: Any = REQUIRED, form: Form | None = None) -> Any:
        """An option that has its proper form. None means the default."""
        value = self.raw(name)
        if value is None:
            if default is REQUIRED:
                raise Unsupported(f"it lacks the option `{name}`")
            return default
        if (python := python_in(value)) is not None:
            raise Foreign(f"its `{name}` is Python (`{python}`)")
        form = form or form_of(self.owner, name)
        return form.check(name, value if form.fits(value) else as_sizes(value))

    def number(self, name: str, default: Any = REQUIRED) -> Any:
        value = self.get(name, default)
        if size := dim_size(value):
            return int(size)
        return value if value is default else NUMBER.check(name, value)

    def flag(self, name: str, default: bool = False) -> bool:
        """RETURNN only tests a flag's truth, so None is false whatever the default."""
        return bool(self.get(name, default and name not in self.given))

    def inner(self, name: str) -> Options:
        """A mapping of further options, which must be read in their turn."""
        if name not in self._inner:
            given = self.raw(name) or {}
            if python_in(given) is not None and "$python" in given:
                self.get(name)
            self._inner[name] = Options(MAPPING.check(name, given), name)
        return self._inner[name]

    def lose(self, *names: str, default: Any = False) -> None:
        """Leaves options out, with a warning for each that is not at RETURNN's default."""
        for name in names:
            if self.raw(name) not in (None, default, [], {}):
                self._lost[name] = None

    def pass_over(self, *names: str, because: str) -> None:
        """`because` says why these options cannot change a result."""
        for name in names:
            self.raw(name)

    def warnings(self) -> list[str]:
        return [
            f"{words} has no counterpart, and is left out"
            for options, name, words in self._all()
            if name in options._lost
        ]

    def unread(self) -> str:
        """The names that nothing has read, for a message. None says nothing."""
        return ", ".join(
            words
            for options, name, words in self._all()
            if name not in options._read and options.given[name] is not None
        )

    def _all(self, place: str = "") -> Iterator[tuple[Options, str, str]]:
        for name in sorted(self.given):
            yield self, name, f"`{name}`{place}"
            if name in self._inner:
                yield from self._inner[name]._all(f" in `{name}`")
