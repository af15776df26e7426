"""`netgen export`: a model with its weights, for other programs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from codegen.commands.command import STANDARD_STREAM, Command, CommandError, Status
from codegen.commands.loading import add_only_argument, add_spec_arguments, load_spec
from codegen.commands.output import refuse_overwriting
from codegen.commands.render_options import add_stream_argument
from codegen.commands.weight_files import add_weights_arguments, warn, weight_files
from codegen.export.formats import FORMATS, exported_parts, is_file
from codegen.running.frameworks import require


def _add_arguments(parser: ArgumentParser) -> None:
    add_spec_arguments(parser)
    add_only_argument(parser)
    add_weights_arguments(parser)
    parser.add_argument(
        "--format",
        choices=FORMATS,
        default="onnx",
        help="onnx is a file, and the others are folders (default: %(default)s)",
    )
    add_stream_argument(parser, "write the step and the finish, into a folder")
    parser.add_argument(
        "-o", "--output", metavar="PATH", required=True, help="what to write"
    )


def _run(arguments: Namespace) -> Status:
    try:
        exported_parts(arguments.format, arguments.only, arguments.stream)
    except ValueError as error:
        raise CommandError(str(error)) from error
    if arguments.output == STANDARD_STREAM:
        raise CommandError("an export cannot go to standard output: give -o a path")
    network = load_spec(arguments.spec, arguments.overrides, arguments.only)
    # Its message lists all that the format needs, so that one install is enough.
    package = "tensorflow" if arguments.format == "savedmodel" else "onnxscript"
    require(package, f"the format {arguments.format}")
    from codegen.export.writing import export

    output = arguments.output
    if not is_file(arguments.format, arguments.stream):
        output = Path(output)
    refuse_overwriting(output, spec=arguments.spec)
    files = weight_files(arguments, output)
    export(network, files, Path(output), arguments.format, warn, arguments.stream)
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
