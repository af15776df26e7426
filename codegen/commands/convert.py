"""`netgen convert`: weights from one format of file to another."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from codegen.commands.command import Command, CommandError, Status
from codegen.commands.loading import add_only_argument, add_spec_arguments, load_spec
from codegen.commands.output import refuse_overwriting, write_file
from codegen.commands.weight_files import warn, with_progress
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
    parser.add_argument(
        "--map",
        metavar="FILE",
        help="FROM has someone else's names and layouts, which this map or netgen:NAME "
        "translates; if FROM is a .npz and TO is not, TO has them",
    )
    parser.add_argument(
        "--backwards",
        action="store_true",
        help="with --map: TO has them, whatever FROM is",
    )


def _require_packages(arguments: Namespace) -> None:
    """The largest first, since the line that installs it has NumPy too."""
    suffixes = {arguments.source.suffix, arguments.destination.suffix}
    if arguments.map is None and suffixes & {".pt", ".safetensors"}:
        require("torch", "a .pt or .safetensors file")
    require("numpy", "`convert`")


def _run(arguments: Namespace) -> Status:
    _require_packages(arguments)
    from codegen.returnn.target import search_only_weights
    from codegen.weights.adapters import adapters_of, with_merged_adapters
    from codegen.weights.formats import EVERYTHING, WeightFiles
    from codegen.weights.recognition import format_by_name, format_of

    source, destination = arguments.source, arguments.destination
    if arguments.map is not None:
        return _run_with_map(arguments)
    if arguments.backwards:
        raise CommandError("--backwards needs --map")
    old, new = format_of(source), format_by_name(destination)
    if old == new and not arguments.merge_lora:
        if old != format_by_name(source):
            raise CommandError(
                f"FROM and TO must differ in format, and {source} is a .{old} file "
                "under another name"
            )
        raise CommandError(
            "FROM and TO must differ in format: a .npz, .pt or .safetensors file, "
            "or under any other name a TensorFlow checkpoint"
        )
    refuse_overwriting(destination, source=source, spec=arguments.spec)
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


def _run_with_map(arguments: Namespace) -> Status:
    from codegen.weights.adapters import adapters_of, with_merged_adapters
    from codegen.weights.foreign import as_foreign_bytes, read_tensors
    from codegen.weights.formats import EVERYTHING, WeightFiles
    from codegen.weights.map_files import read_map
    from codegen.weights.mapping import Incoming, outgoing
    from codegen.weights.recognition import format_by_name

    source, destination = arguments.source, arguments.destination
    if (new := format_by_name(destination)) == "tensorflow":
        raise CommandError("with --map, TO must be a .npz, .pt or .safetensors file")
    refuse_overwriting(
        destination, source=source, spec=arguments.spec, map=arguments.map
    )
    rules = read_map(arguments.map)
    network = load_spec(arguments.spec, arguments.overrides, arguments.only)
    files = WeightFiles(network, warn)
    adapters = adapters_of(network._graph) if arguments.merge_lora else {}
    if arguments.backwards or (source.suffix == ".npz" and new != "npz"):
        weights = with_merged_adapters(adapters, files.read([(source, EVERYTHING)]))
        write_file(destination, as_foreign_bytes(new, outgoing(rules, weights)))
        return Status.FINE
    if new != "npz" and _is_in_folder(destination, source):
        raise CommandError(f"{destination} may be a file of the model in {source}")
    incoming = Incoming(rules, read_tensors(source), files.shapes(), str(source))
    weights = with_merged_adapters(adapters, dict(with_progress(incoming)))
    write_file(destination, files.as_bytes(new, weights))
    return Status.FINE


def _is_in_folder(path: Path, folder: Path) -> bool:
    """As a file or as a link: in Hugging Face's cache, a model's files are links."""
    parents = os.path.realpath(path.parent), os.path.dirname(os.path.realpath(path))
    return os.path.realpath(folder) in parents


CONVERT = Command(
    name="convert",
    summary="move weights between .npz, .pt, .safetensors and TensorFlow checkpoints",
    examples=(
        "netgen convert model.yaml models/epoch.080.pt weights.npz",
        "netgen convert model.yaml weights.npz model.safetensors",
        "netgen convert model.yaml weights.npz models/ours.001",
        "netgen convert tuned.yaml tuned.npz merged.npz --merge-lora",
        "netgen convert model.yaml theirs.pt weights.npz --map names.yaml",
    ),
    add_arguments=_add_arguments,
    run=_run,
)
