"""The specs that come with netgen, for `include: netgen:NAME`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from codegen.spec.document import NOTHING_READ
from codegen.spec.files import parse_included_file
from codegen.spec.syntax import ModuleSpec

PREFIX = "netgen:"
FOLDER = Path(__file__).parents[1] / "library"


def is_shipped(include: str) -> bool:
    """A file of the user's has a suffix or a folder."""
    return include.startswith(PREFIX) and not {".", "/"} & set(include)


def shipped_files() -> dict[str, Path]:
    return {PREFIX + path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}


def shipped_modules() -> dict[str, Mapping[str, ModuleSpec]]:
    """The modules that each file defines itself."""
    return {
        name: parse_included_file(path.read_bytes(), name, NOTHING_READ)[0].modules
        for name, path in shipped_files().items()
    }
