"""`netgen diff --git-driver`: what `git diff` shows for a spec."""

from collections.abc import Mapping
from pathlib import Path

from codegen import SpecError
from codegen.commands.command import CommandError
from codegen.commands.revisions import includes_of
from codegen.commands.text_diff import unified_diff
from codegen.network import load_bytes
from codegen.parts import Only
from codegen.views.diff import ModelDiff
from codegen.views.notation import one_line


def driver_report(
    arguments: list[str], params: Mapping[str, object], only: Only = None
) -> str:
    """Compares the models, or the texts if a side is no whole and valid spec.

    git passes `path old-file old-hex old-mode new-file new-hex new-mode`, then for a
    rename the new path and a message. For an unmerged file it passes only the path.
    """
    if len(arguments) == 1:
        return f"* Unmerged path {one_line(arguments[0])}\n"
    if len(arguments) not in (7, 8, 9):
        raise CommandError("--git-driver takes the arguments that git gives a driver")
    paths = arguments[0], arguments[7 if arguments[7:] else 0]
    contents = [_read(arguments[index]) for index in (1, 4)]
    old_name, new_name = f"a/{one_line(paths[0])}", f"b/{one_line(paths[1])}"
    title = f"netgen diff {old_name} {new_name}\n"
    try:
        old, new = (
            load_bytes(data, path, Path(path).parent, params, only)
            for data, path in zip(contents, paths, strict=True)
        )
    except SpecError:
        before, after = (data.decode(errors="replace") for data in contents)
        return title + unified_diff(before, after, old_name, new_name)
    if any(map(includes_of, contents)):  # git does not say which revisions these are
        title += "note: both sides use the working tree's included files\n"
    return title + ModelDiff(old, new).as_text()


def _read(name: str) -> bytes:
    try:
        return b"" if name == "/dev/null" else Path(name).read_bytes()
    except OSError as error:
        raise CommandError(f"cannot read {name}: {error.strerror}") from error
