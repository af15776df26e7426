"""`netgen check`: are the generated files what their specs render to?"""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from codegen import SpecError
from codegen.commands.colour import TEXT_DIFF
from codegen.commands.command import Command, CommandError, Status
from codegen.commands.loading import add_set_argument
from codegen.commands.output import report, write_file, write_stdout
from codegen.commands.render_options import (
    add_render_options,
    render_flags,
    render_spec,
)
from codegen.commands.spec_files import find_specs, generated_path
from codegen.commands.text_diff import unified_diff


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        type=Path,
        nargs="+",
        help="a spec, or a folder of specs",
    )
    parser.add_argument(
        "--update",
        action="store_true",
        help="rewrite the files that differ or are missing",
    )
    add_set_argument(parser)
    add_render_options(parser)


def _run(arguments: Namespace) -> Status:
    specs = dict.fromkeys(spec for path in arguments.paths for spec in find_specs(path))
    results = {}
    for spec in specs:
        try:
            results[spec] = _check(spec, arguments)
        except (SpecError, CommandError) as error:
            report(error)  # one bad spec should not hide the state of the others
            results[spec] = Status.BAD_INPUT
    stale = [str(spec) for spec in specs if results[spec] is Status.DIFFERENT]
    if stale:
        command = ["netgen", "check", "--update", *stale, *render_flags(arguments)]
        report(f"to update, run: {shlex.join(command)}")
    return max(results.values())


def _check(spec: Path, arguments: Namespace) -> Status:
    path = generated_path(spec)
    expected = render_spec(str(spec), arguments)
    found = _read_generated(path)
    if found == expected:
        return Status.FINE
    if arguments.update:
        write_file(path, expected)
        report(f"updated {path}")
        return Status.FINE
    if found is None:
        report(f"{path} is missing")
    else:
        titles = f"{path}\ton disk", f"{path}\trendered"
        write_stdout(unified_diff(found, expected, *titles), TEXT_DIFF)
        report(f"{path} differs from what {spec} renders to")
    return Status.DIFFERENT


def _read_generated(path: Path) -> str | None:
    try:
        # Text mode reads CRLF as LF, so a checkout on Windows is not stale.
        return path.read_text(encoding="utf-8", errors="surrogateescape")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise CommandError(f"cannot read {path}: {error.strerror}") from error


CHECK = Command(
    name="check",
    summary="compare each NAME.yaml with the NAME.py beside it",
    examples=(
        "netgen check models/",
        "netgen check --update models/encoder.yaml",
    ),
    add_arguments=_add_arguments,
    run=_run,
)
