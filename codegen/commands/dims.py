"""`netgen dims`: every dim, with its names, its size and where it was made."""

import json
from argparse import ArgumentParser, Namespace

from codegen.commands.command import Command, Status
from codegen.commands.loading import add_spec_arguments, load_spec
from codegen.commands.output import write_stdout
from codegen.dims import Dim
from codegen.ir.dim_listing import list_dims


def _add_arguments(parser: ArgumentParser) -> None:
    add_spec_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print a JSON list")


def _run(arguments: Namespace) -> Status:
    dims = list_dims(load_spec(arguments.spec, arguments.overrides)._graph)
    write_stdout(_as_json(dims) if arguments.json else _as_table(dims))
    return Status.FINE


def _expression(dim: Dim) -> str:
    """A dim that is declared by number is that number, rather than its own name."""
    is_number = dim.is_static and dim.expression == dim.path
    return str(dim.size) if is_number else dim.expression


def _as_json(dims: list[Dim]) -> str:
    records = [
        {
            "path": dim.path,
            "identifier": dim.identifier,
            "size": dim.size,
            "dynamic": not dim.is_static,
            "expression": _expression(dim),
        }
        for dim in dims
    ]
    return json.dumps(records, indent=2) + "\n"


def _as_table(dims: list[Dim]) -> str:
    rows = [("path", "identifier", "size", "expression", "made at")]
    for dim in dims:
        size, place = str(dim.size or "dynamic"), str(dim.position or "predefined")
        rows.append((dim.path, dim.identifier, size, _expression(dim), place))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.ljust, r, widths)).rstrip() + "\n" for r in rows)


DIMS = Command(
    name="dims",
    summary="list every dim, with its identifier, its size and where it was made",
    examples=(
        "netgen dims model.yaml",
        "netgen dims model.yaml --json",
    ),
    add_arguments=_add_arguments,
    run=_run,
)
