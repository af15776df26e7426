"""`netgen schema`: a JSON Schema with which editors complete and check specs."""

import json
from argparse import ArgumentParser, Namespace

from codegen.commands.command import Command, Status
from codegen.commands.output import write_stdout
from codegen.spec import read_spec


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--modules-of",
        metavar="SPEC",
        help="also describe the modules that this spec defines or includes",
    )


def _run(arguments: Namespace) -> Status:
    from codegen.views.schema import spec_schema

    spec = read_spec(arguments.modules_of) if arguments.modules_of else None
    write_stdout(json.dumps(spec_schema(spec), indent=2) + "\n")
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
