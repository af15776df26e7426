"""`netgen convert`: weights between a weights file and a RETURNN checkpoint."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from codegen.commands.command import Command, CommandError, Status
from codegen.commands.frameworks import require
from codegen.commands.loading import add_spec_arguments, load_spec
from codegen.commands.output import report, write_file


def _add_arguments(parser: ArgumentParser) -> None:
    add_spec_arguments(parser)
    parser.add_argument(
        "source",
        metavar="FROM",
        type=Path,
        help="a .npz weights file, or a checkpoint of the spec's RETURNN config",
    )
    parser.add_argument(
        "destination", metavar="TO", type=Path, help="the other of the two"
    )


def _run(arguments: Namespace) -> Status:
    source, destination = arguments.source, arguments.destination
    if (source.suffix == ".npz") == (destination.suffix == ".npz"):
        raise CommandError(
            "one of FROM and TO must be a .npz file, and the other a checkpoint"
        )
    from codegen.returnn.target import search_only_weights, variables_of

    graph = load_spec(arguments.spec, arguments.overrides)._graph
    variables = variables_of(graph)
    require("tensorflow", "`convert`")
    from codegen.returnn.target import checkpoints
    from codegen.running.arrays import RunError, as_npz, read_arrays

    try:
        if source.suffix == ".npz":
            prefix = checkpoints.prefix_of(destination)
            checkpoints.write_checkpoint(prefix, variables, read_arrays(source), source)
            return Status.FINE
        optional = search_only_weights(graph)
        weights = checkpoints.read_checkpoint(
            checkpoints.prefix_of(source), variables, optional
        )
    except RunError as error:
        raise CommandError(str(error)) from error
    write_file(destination, as_npz(weights))
    if lacking := sorted(variables.keys() - weights.keys()):
        message = "netgen: warning: left out, since only search has them and the checkpoint does not:"
        report("\n  ".join([message, *lacking]))
    return Status.FINE


CONVERT = Command(
    name="convert",
    summary="move weights between a weights file and a RETURNN checkpoint",
    examples=(
        "netgen convert model.yaml models/epoch.080 weights.npz",
        "netgen convert model.yaml weights.npz models/ours.001",
    ),
    add_arguments=_add_arguments,
    run=_run,
)
