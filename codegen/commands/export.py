"""`netgen export`: a model with its weights, for other programs."""

from argparse import Action, ArgumentError, ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from codegen.commands.command import STANDARD_STREAM, Command, CommandError, Status
from codegen.commands.loading import add_only_argument, add_spec_arguments, load_spec
from codegen.commands.output import refuse_overwriting
from codegen.export.formats import FORMATS, exported_parts
from codegen.running.frameworks import require


class _Move(Action):
    """Belongs to the `--weights` before it."""

    def __call__(self, *arguments: Any, **_: Any) -> None:
        found, value = arguments[1:3]
        old, equals, new = value.partition("=")
        if not equals or not found.weights:
            raise ArgumentError(self, "expected OLD=NEW, after a --weights")
        found.weights[-1][1][old] = new


def _add_arguments(parser: ArgumentParser) -> None:
    add_spec_arguments(parser)
    add_only_argument(parser)
    parser.add_argument(
        "--weights",
        metavar="FILE",
        type=lambda name: (Path(name), {}),
        action="append",
        help="the weights, in any format of `convert`; may be repeated",
    )
    parser.add_argument(
        "--move",
        metavar="OLD=NEW",
        action=_Move,
        help="of the last file, take what is under the path OLD, as NEW",
    )
    parser.add_argument(
        "--format",
        choices=FORMATS,
        default="onnx",
        help="onnx is a file, and the others are folders (default: %(default)s)",
    )
    parser.add_argument(
        "-o", "--output", metavar="PATH", required=True, help="what to write"
    )


def _run(arguments: Namespace) -> Status:
    try:
        parts = exported_parts(arguments.format, arguments.only)
    except ValueError as error:
        raise CommandError(str(error)) from error
    if arguments.output == STANDARD_STREAM:
        raise CommandError("an export cannot go to standard output: give -o a path")
    network = load_spec(arguments.spec, arguments.overrides, list(parts) or None)
    require("numpy", "`export`")
    from codegen.export.writing import export
    from codegen.weights.formats import EVERYTHING

    files = [(path, moves or EVERYTHING) for path, moves in arguments.weights or ()]
    output = arguments.output if arguments.format == "onnx" else Path(arguments.output)
    refuse_overwriting(output, spec=arguments.spec)
    for path, _ in files:
        refuse_overwriting(output, weights=path)
    export(network, files, Path(output), arguments.format)
    return Status.FINE


EXPORT = Command(
    name="export",
    summary="write a model with its weights for ONNX Runtime, RASR or TensorFlow",
    examples=(
        "netgen export model.yaml --weights epoch.080.pt -o model.onnx",
        "netgen export model.yaml --weights w.npz --only outputs.log_probs -o ctc.onnx",
        "netgen export model.yaml --weights w.npz --weights lm.npz --move lm=decoder.lm"
        " --format rasr -o scorer",
    ),
    add_arguments=_add_arguments,
    run=_run,
)
