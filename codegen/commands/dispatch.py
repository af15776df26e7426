"""Parses the command line, runs a command, and reports failures."""

from argparse import Action, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Iterable, Sequence
from typing import Any

from codegen import SpecError
from codegen.commands.check import CHECK
from codegen.commands.command import CommandError, Status
from codegen.commands.convert import CONVERT
from codegen.commands.diff import DIFF
from codegen.commands.dims import DIMS
from codegen.commands.export import EXPORT
from codegen.commands.graph import GRAPH
from codegen.commands.hash import HASH
from codegen.commands.importing import IMPORT
from codegen.commands.output import report, write_stdout
from codegen.commands.render import RENDER
from codegen.commands.run import RUN
from codegen.commands.schema import SCHEMA
from codegen.commands.summary import SUMMARY
from codegen.running.errors import RunError

COMMANDS = (
    RENDER,
    HASH,
    CHECK,
    DIMS,
    DIFF,
    SUMMARY,
    GRAPH,
    SCHEMA,
    RUN,
    CONVERT,
    EXPORT,
    IMPORT,
)


def run_command(argv: Sequence[str] | None) -> int:
    try:
        arguments = build_parser().parse_args(argv)
        return int(arguments.run(arguments))
    except (SpecError, CommandError) as error:
        report(error)
        return Status.BAD_INPUT
    except RunError as error:
        report(CommandError(error))
        return Status.BAD_INPUT
    except BrokenPipeError:
        return Status.CLOSED_PIPE
    except OSError as error:  # such as a full disk under the temporary folder
        place = f"{error.filename}: " if error.filename else ""
        report(CommandError(f"{place}{error.strerror or error}"))
        return Status.BAD_INPUT


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="netgen",
        description="Compile a YAML network spec to readable TensorFlow or PyTorch.",
        epilog=_examples(command.examples[0] for command in COMMANDS)
        + "\n\nexit status: 0 fine, 1 a difference was found, 2 bad input or usage",
    )
    parser.add_argument(
        "--version", action=_PrintVersion, nargs=0, help="show the version and exit"
    )
    subparsers = parser.add_subparsers(
        title="commands", metavar="COMMAND", required=True
    )
    for command in COMMANDS:
        subparser = subparsers.add_parser(
            command.name,
            help=command.summary,
            description=command.summary,
            epilog=_examples(command.examples),
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser


def _examples(lines: Iterable[str]) -> str:
    return "\n  ".join(["examples:", *lines])


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # A script that abbreviated a flag would break when a similar one is added.
        super().__init__(
            allow_abbrev=False, formatter_class=RawDescriptionHelpFormatter, **settings
        )

    def print_help(self, file: object = None) -> None:
        # argparse's own fails noisily on a closed pipe.
        write_stdout(self.format_help())


class _PrintVersion(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        from importlib import metadata  # too slow to import at every start

        try:
            version = metadata.version("netgen")
        except metadata.PackageNotFoundError:
            version = "(a checkout that is not installed)"
        write_stdout(f"netgen {version}\n")
        parser.exit()
