"""`netgen convert`: weights from one format of file to another."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from codegen.commands.command import Command, CommandError, Status
from codegen.commands.loading import add_only_argument, add_spec_arguments, load_spec
from codegen.commands.output import refuse_overwriting, write_file
from codegen.commands.weight_files import warn
from codegen.running.frameworks import require


def _add_arguments(parser: ArgumentParser) -> None:
    add_spec_arguments(parser)
    add_only_argument(parser)
    parser.add_argument(
        "source",
        metavar="FROM",
        type=Path,
        help="a .npz, .pt or .safetensors file, or a TensorFlow checkpoint of the "
        "spec's RETURNN config",
    )
    parser.add_argument(
        "destination", metavar="TO", type=Path, help="another of those formats"
    )
    parser.add_argument(
        "--merge-lora",
        action="store_true",
        help="add each adapter to its weight, for the spec without `lora`",
    )


def _run(arguments: Namespace) -> Status:
    require("numpy", "`convert`")
    from codegen.returnn.target import search_only_weights
    from codegen.weights.adapters import adapters_of, with_merged_adapters
    from codegen.weights.formats import (
        EVERYTHING,
        WeightFiles,
        format_by_name,
        format_of,
    )

    source, destination = arguments.source, arguments.destination
    old, new = format_of(source), format_by_name(destination)
    if old == new and not arguments.merge_lora:
        raise CommandError(
            "FROM and TO must differ in format: a .npz, .pt or .safetensors file, "
            "or under any other name a TensorFlow checkpoint"
        )
    refuse_overwriting(destination, source=source)
    network = load_spec(arguments.spec, arguments.overrides, arguments.only)
    adapters = adapters_of(network._graph) if arguments.merge_lora else {}
    files, optional = WeightFiles(network, warn), set()
    if old != "npz" and new != "tensorflow":  # a training's checkpoint may lack these
        optional = search_only_weights(network._graph)
    weights = files.read([(source, EVERYTHING)], optional)
    lacking = sorted(optional - weights.keys())
    if adapters:
        weights = with_merged_adapters(adapters, weights)
    if new == "tensorflow":
        files.write_checkpoint(destination, weights, source)
    else:
        write_file(destination, files.as_bytes(new, weights))
    if lacking:
        message = "left out, since only search has them and the checkpoint does not:"
        warn("\n  ".join([message, *lacking]))
    return Status.FINE


CONVERT = Command(
    name="convert",
    summary="move weights between .npz, .pt, .safetensors and TensorFlow checkpoints",
    examples=(
        "netgen convert model.yaml models/epoch.080.pt weights.npz",
        "netgen convert model.yaml weights.npz model.safetensors",
        "netgen convert model.yaml weights.npz models/ours.001",
        "netgen convert tuned.yaml tuned.npz merged.npz --merge-lora",
    ),
    add_arguments=_add_arguments,
    run=_run,
)
