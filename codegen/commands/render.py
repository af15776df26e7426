"""`netgen render`: a spec to source code."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from codegen.commands.command import Command, CommandError, Status
from codegen.commands.loading import STANDARD_STREAM, add_spec_arguments
from codegen.commands.output import write_file, write_stdout
from codegen.commands.render_options import add_render_options, render_spec


def _add_arguments(parser: ArgumentParser) -> None:
    add_spec_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        default=STANDARD_STREAM,
        help="write FILE atomically, instead of standard output",
    )
    add_render_options(parser)


def _run(arguments: Namespace) -> Status:
    source = render_spec(arguments.spec, arguments)
    if arguments.output == STANDARD_STREAM:
        write_stdout(source)
    elif os.path.realpath(arguments.output) == os.path.realpath(arguments.spec):
        raise CommandError(f"{arguments.output} is the spec: give -o another file")
    else:
        write_file(Path(arguments.output), source)
    return Status.FINE


RENDER = Command(
    name="render",
    summary="generate the source of a spec's model",
    examples=(
        "netgen render model.yaml -o model.py",
        "netgen render model.yaml --set hidden=256 --set drop=0.1",
        "netgen render - < model.yaml",
    ),
    add_arguments=_add_arguments,
    run=_run,
)
