"""`netgen schema`: a JSON Schema with which editors complete and check specs."""

import json
from argparse import ArgumentParser, Namespace

from codegen.commands.command import Command, Status
from codegen.commands.output import add_output_argument, write_output
from codegen.spec import read_spec


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--modules-of",
        metavar="SPEC",
        help="also describe the modules that this spec defines or includes",
    )
    add_output_argument(parser)


def _run(arguments: Namespace) -> Status:
    from codegen.views.schema import spec_schema

    spec = read_spec(arguments.modules_of) if arguments.modules_of else None
    text = json.dumps(spec_schema(spec), indent=2) + "\n"
    write_output(arguments.output, text, arguments.modules_of)
    return Status.FINE


SCHEMA = Command(
    name="schema",
    summary="print a JSON Schema of specs, for editors",
    examples=(
        "netgen schema",
        "netgen schema --modules-of model.yaml",
    ),
    add_arguments=_add_arguments,
    run=_run,
)
