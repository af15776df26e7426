"""`netgen summary`: a tree of layers with their classes, dims and weights."""

import json
from argparse import ArgumentParser, Namespace

from codegen.commands.command import Command, Status
from codegen.commands.counts import add_depth_argument
from codegen.commands.loading import add_only_argument, add_spec_arguments, load_spec
from codegen.commands.output import write_stdout
from codegen.commands.render_options import add_stream_argument


def _add_arguments(parser: ArgumentParser) -> None:
    add_spec_arguments(parser)
    add_only_argument(parser)
    add_depth_argument(parser)
    add_stream_argument(parser, "show how far each layer looks, and the state")
    parser.add_argument("--json", action="store_true", help="print a JSON object")


def _run(arguments: Namespace) -> Status:
    from codegen.views.summary import Summary

    network = load_spec(arguments.spec, arguments.overrides, arguments.only)
    summary = Summary(network._graph, arguments.depth, arguments.stream)
    if arguments.json:
        write_stdout(json.dumps(summary.as_json(), indent=2) + "\n")
    else:
        write_stdout(summary.as_text())
    return Status.FINE


SUMMARY = Command(
    name="summary",
    summary="list the layers, with their dims and their numbers of weights",
    examples=(
        "netgen summary model.yaml",
        "netgen summary model.yaml --depth 1 --json",
    ),
    add_arguments=_add_arguments,
    run=_run,
)
