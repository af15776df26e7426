"""`netgen diff`: how two models differ, whatever their texts look like."""

import os
from argparse import REMAINDER, ArgumentParser, Namespace

from codegen import Network
from codegen.commands.colour import MODEL_DIFF
from codegen.commands.command import STANDARD_STREAM, Command, CommandError, Status
from codegen.commands.loading import add_only_argument, add_set_argument, load_spec
from codegen.commands.output import write_stdout


def _add_arguments(parser: ArgumentParser) -> None:
    where = "a YAML spec, REV:path in git, or - for standard input"
    parser.add_argument("old", metavar="OLD", nargs="?", help=where)
    parser.add_argument("new", metavar="NEW", nargs="?", help="likewise")
    add_set_argument(parser)
    add_only_argument(parser)
    parser.add_argument(
        "--format",
        choices=["text", "markdown"],
        default="text",
        help="markdown suits a pull request (default: %(default)s)",
    )
    parser.add_argument(
        "--git-driver",
        nargs=REMAINDER,
        help="take git's arguments for a diff driver in place of OLD and NEW",
    )


def _run(arguments: Namespace) -> Status:
    from codegen.commands.git_driver import driver_report
    from codegen.views.diff import ModelDiff

    if arguments.git_driver is not None:
        params = dict(arguments.overrides)
        report = driver_report(arguments.git_driver, params, arguments.only)
        write_stdout(report, MODEL_DIFF)
        return Status.FINE  # git takes any other status for a crash
    if arguments.new is None:
        raise CommandError("diff needs two specs, OLD and NEW")
    if arguments.old == arguments.new == STANDARD_STREAM:
        raise CommandError("only one spec can come from standard input")
    old, new = (_load(spec, arguments) for spec in (arguments.old, arguments.new))
    diff = ModelDiff(old, new)
    if arguments.format == "markdown":
        write_stdout(diff.as_markdown())
    else:
        write_stdout(diff.as_text(), MODEL_DIFF)
    return Status.FINE if diff.is_same else Status.DIFFERENT


def _load(spec: str, arguments: Namespace) -> Network:
    from codegen.commands.revisions import load_revision

    if ":" in spec and not os.path.lexists(spec):
        return load_revision(spec, dict(arguments.overrides), arguments.only)
    return load_spec(spec, arguments.overrides, arguments.only)


DIFF = Command(
    name="diff",
    summary="compare two models: their layers, weights and checkpoints",
    examples=(
        "netgen diff HEAD:model.yaml model.yaml",
        "netgen diff old.yaml new.yaml --format markdown",
    ),
    add_arguments=_add_arguments,
    run=_run,
)
