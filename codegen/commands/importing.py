"""`netgen import`: a RETURNN network or a `transformers` model to a spec and weights."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from codegen.commands.command import (
    SPEC_SUFFIXES,
    STANDARD_STREAM,
    Command,
    CommandError,
    Status,
)
from codegen.commands.output import report, write_file, write_files, write_stdout
from codegen.commands.weight_files import with_progress
from codegen.files import Content, write_content
from codegen.running.frameworks import require

if TYPE_CHECKING:
    from codegen.returnn.importer.translation import Imported


def _add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "source",
        metavar="SOURCE",
        help="a transformers model's folder, hf:NAME, a net dict as JSON, or a RETURNN config",
    )
    add(
        "-o",
        dest="spec",
        metavar="SPEC",
        default=STANDARD_STREAM,
        help="write SPEC atomically, instead of standard output",
    )
    add(
        "--output",
        dest="outputs",
        metavar="LAYER",
        action="append",
        default=[],
        help="a layer to make an output, such as output/output_prob; repeat for more "
        "(default: output, and the layers with a loss)",
    )
    add("--checkpoint", metavar="PREFIX", help="a TensorFlow checkpoint to convert")
    add("--weights", metavar="FILE", help="the .npz file to write its weights to")
    add(
        "--execute",
        action="store_true",
        help="run a config, in a child process with your rights: only if you trust it",
    )
    add(
        "--epoch",
        metavar="N",
        type=int,
        help="what a config's get_network is called with (default: num_epochs)",
    )


def _run(arguments: Namespace) -> Status:
    files = [arguments.source, arguments.spec, arguments.weights]
    real = [os.path.realpath(x) for x in files if x not in (None, STANDARD_STREAM)]
    if len(set(real)) < len(real):
        raise CommandError("SOURCE, -o and --weights must be different files")
    for layer in arguments.outputs:
        if layer.endswith(SPEC_SUFFIXES):
            raise CommandError(f"--output names a layer here; write `-o {layer}`")
    if _is_file_of_model(source := Path(arguments.source)):
        raise CommandError(f"give the model's folder, {source.parent}")
    is_model = arguments.source.startswith("hf:") or os.path.isdir(arguments.source)
    text, weights = (_of_transformers if is_model else _of_returnn)(arguments)
    if arguments.spec != STANDARD_STREAM:
        contents: dict[Path, str | Content] = (
            {Path(arguments.weights): weights} if weights else {}
        )
        write_files(contents | {Path(arguments.spec): text})
    elif weights:
        write_file(Path(arguments.weights), partial(_write_then_print, weights, text))
    else:
        write_stdout(text)
    return Status.FINE


def _is_file_of_model(path: Path) -> bool:
    if path.name in ("config.json", "generation_config.json"):
        return any(path.parent.glob("model*.safetensors*"))
    return path.name.endswith((".safetensors", ".safetensors.index.json"))


def _write_then_print(weights: Content, text: str, file: BinaryIO) -> None:
    """The old weights stay until the spec that the new ones belong to is out."""
    write_content(weights, file)
    write_stdout(text)


def _of_transformers(arguments: Namespace) -> tuple[str, Content | None]:
    if (
        arguments.checkpoint
        or arguments.outputs
        or arguments.execute
        or arguments.epoch
    ):
        raise CommandError(
            "--checkpoint, --output, --execute and --epoch are for RETURNN"
        )
    if Path(arguments.spec).suffix in (".json", ".safetensors"):
        raise CommandError(
            f"{arguments.spec} may be a file of the model: write a .yaml"
        )
    if arguments.weights and Path(arguments.weights).suffix != ".npz":
        raise CommandError("--weights names a .npz file; `convert` gives other formats")
    if arguments.source.startswith("hf:"):  # so that one install is enough
        require("huggingface_hub", "`hf:`")
    require("numpy", "`import`")
    from codegen.huggingface.importing import import_model
    from codegen.running.arrays import write_arrays

    model = import_model(arguments.source, bool(arguments.weights))
    for warning in model.warnings:
        report(warning)
    if model.weights is None:
        return model.text, None
    return model.text, partial(write_arrays, with_progress(model.weights))


def _of_returnn(arguments: Namespace) -> tuple[str, Content | None]:
    from codegen.returnn.importer.reading.sources import is_config
    from codegen.returnn.importer.translation import import_network

    if bool(arguments.checkpoint) != bool(arguments.weights):
        raise CommandError("give both --checkpoint and --weights, or neither")
    if arguments.execute and is_config(arguments.source):
        report(f"netgen: running {arguments.source} in a child process")
    imported = import_network(
        arguments.source,
        arguments.outputs,
        execute=arguments.execute,
        epoch=arguments.epoch,
    )
    for warning in imported.warnings:
        report(warning)
    prefix = arguments.checkpoint
    return imported.text, _weights(imported, prefix) if prefix else None


def _weights(imported: Imported, prefix: str) -> bytes:
    require("tensorflow", "--checkpoint")
    from codegen.returnn.importer.checkpoints import convert_checkpoint
    from codegen.running.arrays import as_npz

    converted = convert_checkpoint(imported, prefix)
    for warning in converted.warnings:
        report(warning)
    return as_npz(converted.weights)


IMPORT = Command(
    name="import",
    summary="make a spec and weights of a transformers model or a RETURNN network",
    examples=(
        "netgen import hf:openai/whisper-tiny -o model.yaml --weights model.npz",
        "netgen import train.config --execute -o model.yaml",
        "netgen import net.json -o model.yaml --output output/output_prob",
        "netgen import net.json -o model.yaml --checkpoint epoch.080 --weights model.npz",
    ),
    add_arguments=_add_arguments,
    run=_run,
)
