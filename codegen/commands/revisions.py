"""Loads `REV:path`: a spec and its includes, as they are in a git revision."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from codegen import Network, SpecError
from codegen.commands.command import CommandError
from codegen.diagnostics import Diagnostic
from codegen.network import load_bytes
from codegen.parts import Only
from codegen.spec.document import NOTHING_READ
from codegen.spec.files import parse_included_file
from codegen.spec.limits import MAX_INCLUDES


def load_revision(
    argument: str, params: Mapping[str, object], only: Only = None
) -> Network:
    """As in git, the path starts at the repository's root unless it begins with `.`."""
    revision, _, name = argument.rpartition(":")
    root = Path(os.fsdecode(_git(argument, "rev-parse", "--show-toplevel")[:-1]))
    start = Path.cwd() if name.startswith(("./", "../")) else root
    path = Path(os.path.normpath(start / name))
    with TemporaryDirectory(prefix="netgen-") as folder:
        copy = _Copy(revision, root, Path(folder))
        data = copy.read(path) if path.is_relative_to(root) else None
        if data is None:
            raise CommandError(f"cannot read {argument}: {_why_missing(argument)}")
        copy.add_includes(data, path)
        try:
            return load_bytes(data, argument, copy.place(path).parent, params, only)
        except SpecError as error:
            raise SpecError(map(copy.renamed, error.diagnostics)) from None


def _why_missing(argument: str) -> str:
    revision, _, name = argument.rpartition(":")
    answer = _git(argument, "cat-file", "--batch-check", ask=f"{revision}\n")
    if revision and answer.endswith(b" missing\n"):
        return f"git knows no revision `{revision}`"
    if not name.startswith(".") and Path(name).is_file() and not Path(".git").exists():
        return f"that path starts at the repository's root; try {revision}:./{name}"
    return "git knows no such file"


class _Copy:
    """Those files of a revision that a spec includes, below a temporary folder."""

    def __init__(self, revision: str, root: Path, folder: Path) -> None:
        self._revision, self._root, self._folder = revision, root, folder

    def place(self, path: Path) -> Path:
        return self._folder / path.relative_to(path.anchor)

    def read(self, path: Path) -> bytes | None:
        if not path.is_relative_to(self._root):  # such a file has no revisions
            return path.read_bytes() if path.is_file() else None
        name = f"{self._revision}:{path.relative_to(self._root).as_posix()}"
        answer = _git(name, "cat-file", "--batch", "--follow-symlinks", ask=f"{name}\n")
        header, _, content = answer.partition(b"\n")
        return content[:-1] if header.split()[1:2] == [b"blob"] else None

    def add_includes(self, data: bytes, path: Path) -> None:
        """Skips what is wrong or missing: loading will say so, with its position."""
        self.place(path).parent.mkdir(parents=True, exist_ok=True)
        self.place(path).write_bytes(data)
        pending, seen = [(data, path)], {path}
        while pending and len(seen) <= MAX_INCLUDES + 1:
            data, path = pending.pop()
            for name in includes_of(data):
                included = Path(os.path.normpath(path.parent / name))
                if included in seen or (content := self.read(included)) is None:
                    continue
                seen.add(included)
                self.place(included).parent.mkdir(parents=True, exist_ok=True)
                self.place(included).write_bytes(content)
                pending.append((content, included))

    def renamed(self, diagnostic: Diagnostic) -> Diagnostic:
        """The message with `REV:path` for each temporary file."""

        def rename(text: str) -> str:
            text = text.replace(
                f"{self.place(self._root)}{os.sep}", f"{self._revision}:"
            )
            return text.replace(str(self._folder), "")

        source = diagnostic.position.source
        source = replace(source, name=rename(source.name))
        return replace(
            diagnostic,
            position=diagnostic.position._replace(source=source),
            message=rename(diagnostic.message),
            notes=tuple(map(rename, diagnostic.notes)),
        )


def includes_of(data: bytes) -> list[str]:
    with suppress(SpecError):
        definitions, _ = parse_included_file(data, "", NOTHING_READ)
        return [name.text for name in definitions.includes if name.text.isprintable()]
    return []


def _git(wanted: str, *arguments: str, ask: str = "") -> bytes:
    try:
        result = subprocess.run(
            ["git", *arguments], input=os.fsencode(ask), capture_output=True
        )
    except OSError as error:
        raise CommandError(f"cannot run git for {wanted}: {error.strerror}") from error
    if result.returncode:
        reason = result.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise CommandError(f"cannot read {wanted}: {reason}")
    return result.stdout
