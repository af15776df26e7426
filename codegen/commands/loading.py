"""The arguments that name and adjust a spec, and loading what they say."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterable
from pathlib import Path

from codegen import Network, load
from codegen.commands.command import STANDARD_STREAM, CommandError
from codegen.commands.output import report
from codegen.network import load_bytes
from codegen.spec.limits import MAX_FILE_BYTES

# `4,vocab=5`, but no call, list or quoted text, where a comma may stand.
_SECOND_OVERRIDE = re.compile(r"[\w.+-]+, *\w+=\w")


def add_spec_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "spec", metavar="SPEC", help="a YAML spec, or - for standard input"
    )
    add_set_argument(parser)


def add_set_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        dest="overrides",
        metavar="NAME=VALUE",
        type=_parse_override,
        action="append",
        default=[],
        help="override a param or a declared dim; may be repeated",
    )


def add_only_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--only",
        metavar="PART",
        action="append",
        help="keep just this part of the model: losses, search, outputs or "
        "outputs.NAME; may be repeated",
    )


def load_spec(
    spec: str, overrides: Iterable[tuple[str, str]], only: list[str] | None = None
) -> Network:
    """Loads a file or standard input, and prints its warnings."""
    params = dict(overrides)
    try:
        if spec == STANDARD_STREAM:
            network = load_bytes(_read_stdin(), "<stdin>", Path(), params, only)
        else:
            network = load(spec, params, only=only)
    except OSError as error:
        raise CommandError(f"cannot read {spec}: {error.strerror}") from error
    for warning in network.warnings:
        report(warning)
    return network


def _read_stdin() -> bytes:
    if sys.stdin is None:
        raise CommandError("standard input is closed")
    return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)  # enough to be refused


def _parse_override(argument: str) -> tuple[str, str]:
    name, equals, value = argument.partition("=")
    if not equals or not name.strip():
        raise ArgumentTypeError(f"expected NAME=VALUE, got `{argument}`")
    if _SECOND_OVERRIDE.match(value):
        raise ArgumentTypeError(f"give each value of `{argument}` a --set of its own")
    return name.strip(), value
