"""`netgen hash`: the model hash alone, on one line."""

from argparse import ArgumentParser, Namespace

from codegen.commands.command import Command, Status
from codegen.commands.loading import add_only_argument, add_spec_arguments, load_spec
from codegen.commands.output import write_stdout


def _add_arguments(parser: ArgumentParser) -> None:
    add_spec_arguments(parser)
    add_only_argument(parser)


def _run(arguments: Namespace) -> Status:
    network = load_spec(arguments.spec, arguments.overrides, arguments.only)
    write_stdout(f"{network.hash}\n")
    return Status.FINE


HASH = Command(
    name="hash",
    summary="print the model hash, which cosmetic edits leave unchanged",
    examples=(
        "netgen hash model.yaml",
        "netgen hash model.yaml --set hidden=256",
        "netgen hash model.yaml --only losses",
    ),
    add_arguments=_add_arguments,
    run=_run,
)
