"""Imports point one way, so that a stage can change without those before it."""

import ast
import sys

import pytest

from tests.command_line import ROOT

FRONT = "diagnostics spec dims layers graph"
PASS_3 = f"{FRONT} hashing planning targets.python"
# For each part of `codegen`: the other parts, and the libraries, that it may import.
ALLOWED = {
    "diagnostics": "",
    "checkout": "",
    "spec": "diagnostics yaml",
    "dims": "diagnostics",
    "layers": "diagnostics dims",
    "graph": FRONT,
    "hashing": FRONT,
    "planning": FRONT,
    "targets": "checkout graph hashing",
    "targets.python": f"{FRONT} black jinja2",
    "targets.tensorflow": PASS_3,
    "targets.returnn": f"{PASS_3} running numpy tensorflow",
    "network": f"{FRONT} hashing targets",
    "running": f"{FRONT} numpy tensorflow",
    "views": f"{FRONT} network targets.returnn",
    "importer": f"{FRONT} network numpy tensorflow yaml",
    "jobs": f"{FRONT} hashing network targets yaml",
    "sisyphus": "jobs sisyphus",
    "commands": f"{FRONT} __init__ network targets targets.returnn running views importer",
    "__init__": "diagnostics network",
    "__main__": "commands",
}
FILES = sorted((ROOT / "codegen").rglob("*.py"))


def part_of(module):
    top, *rest = module.split(".")
    if top != "codegen":
        return top
    is_target = rest[:1] == ["targets"] and rest[1:2] not in ([], ["__init__"])
    return ".".join(rest[: 1 + is_target]) or "__init__"


def part_with(path):
    return part_of(".".join(path.relative_to(ROOT).with_suffix("").parts))


def imports_of(path):
    """Also those inside functions."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_every_part_has_a_place():
    assert {part_with(path) for path in FILES} == ALLOWED.keys()


@pytest.mark.parametrize("part", ALLOWED)
def test_a_part_imports_only_what_comes_before_it(part):
    allowed = {part, *ALLOWED[part].split(), *sys.stdlib_module_names}
    wrong = [
        f"{path.relative_to(ROOT)} imports {module}"
        for path in FILES
        if part_with(path) == part
        for module in imports_of(path)
        if part_of(module) not in allowed
    ]
    assert not wrong
