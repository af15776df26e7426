"""`netgen render`: a spec to source code."""

from argparse import ArgumentParser, Namespace

from codegen.commands.command import Command, Status
from codegen.commands.loading import add_spec_arguments
from codegen.commands.output import add_output_argument, write_output
from codegen.commands.render_options import add_render_options, render_spec


def _add_arguments(parser: ArgumentParser) -> None:
    add_spec_arguments(parser)
    add_output_argument(parser)
    add_render_options(parser)


def _run(arguments: Namespace) -> Status:
    source = render_spec(arguments.spec, arguments)
    write_output(arguments.output, source, arguments.spec)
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
