"""`netgen graph`: a picture of the model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from codegen.commands.command import Command, CommandError, Status
from codegen.commands.counts import add_depth_argument
from codegen.commands.loading import add_spec_arguments, load_spec
from codegen.commands.output import add_output_argument, write_output

_FORMATS = {
    ".dot": "dot",
    ".gv": "dot",
    ".mmd": "mermaid",
    ".svg": "svg",
    ".png": "png",
}


def _add_arguments(parser: ArgumentParser) -> None:
    add_spec_arguments(parser)
    add_depth_argument(parser)
    add_output_argument(parser)
    parser.add_argument(
        "--format",
        choices=list(dict.fromkeys(_FORMATS.values())),
        help="svg and png need Graphviz (default: by FILE's suffix, or dot)",
    )


def _run(arguments: Namespace) -> Status:
    from codegen.views.dot import to_dot
    from codegen.views.mermaid import to_mermaid
    from codegen.views.picture import Picture

    form = arguments.format or _format_of(arguments.output)
    network = load_spec(arguments.spec, arguments.overrides)
    picture = Picture(network._graph, arguments.depth)
    text = to_mermaid(picture) if form == "mermaid" else to_dot(picture)
    result = _run_graphviz(text, form) if form in ("svg", "png") else text
    write_output(arguments.output, result, arguments.spec)
    return Status.FINE


def _format_of(output: str) -> str:
    suffix = Path(output).suffix.lower()
    if suffix and suffix not in _FORMATS:
        known = ", ".join(_FORMATS)
        raise CommandError(f"{output} ends in none of {known}: give --format")
    return _FORMATS.get(suffix, "dot")


def _run_graphviz(source: str, form: str) -> bytes:
    import subprocess

    command = ["dot", f"-T{form}", *["-Gdpi=150"] * (form == "png")]
    try:
        result = subprocess.run(command, input=source.encode(), capture_output=True)
    except OSError as error:
        raise CommandError(
            f"{form} needs Graphviz, and `dot` cannot be run: {error.strerror}; "
            "install it, or use --format dot or mermaid"
        ) from error
    if result.returncode:
        raise CommandError(
            f"`dot` failed: {result.stderr.decode(errors='replace').strip()}"
        )
    return result.stdout


GRAPH = Command(
    name="graph",
    summary="draw the model, as Graphviz or Mermaid text, SVG or PNG",
    examples=(
        "netgen graph model.yaml -o model.svg",
        "netgen graph model.yaml --format mermaid --depth 2",
    ),
    add_arguments=_add_arguments,
    run=_run,
)
