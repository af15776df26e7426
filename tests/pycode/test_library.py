"""The library reads text, for speed. Python's parser must find the same."""

import ast

import pytest

from codegen.pycode.library import Library
from codegen.pycode.mentions import Mentions, mentions
from tests.helpers.paths import ROOT

FOLDERS = sorted(ROOT.glob("templates/*/blocks"))


def nodes_of(source, kind):
    return [node for node in ast.walk(ast.parse(source)) if isinstance(node, kind)]


def assert_found_as_parsed(source):
    found, attributes = mentions(source), nodes_of(source, ast.Attribute)
    names = {node.id for node in nodes_of(source, ast.Name)}
    assert names <= found.names.keys()
    assert found.attributes == {node.attr for node in attributes}
    assert found.owners == {
        node.value.id for node in attributes if isinstance(node.value, ast.Name)
    }


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.parent.name)
def test_every_block_is_cut_out_whole(folder):
    library = Library([f"codegen.templates.{folder.parent.name}.blocks"])
    sources = [file.read_text("utf-8") for file in folder.glob("*.py")]
    expected = [
        ast.dump(statement)
        for source in sources
        for statement in ast.parse(source).body[1:]
        if not isinstance(statement, (ast.Import, ast.ImportFrom))
    ]
    methods = {node.name for x in sources for node in nodes_of(x, ast.FunctionDef)}
    everything = Mentions(dict.fromkeys(library.names), attributes=methods)
    found = [ast.parse(block).body for block in library.select(everything).blocks]
    assert sorted(ast.dump(statement) for (statement,) in found) == sorted(expected)

    # Without the methods that nothing calls, each is still a whole statement.
    for block in library.select(Mentions(everything.names)).blocks:
        assert_found_as_parsed(block)


@pytest.mark.parametrize("name", ["transformer", "torch/transducer"])
def test_the_names_of_a_generated_file(name):
    assert_found_as_parsed((ROOT / "golden" / f"{name}.py").read_text("utf-8"))


@pytest.mark.parametrize(
    "source, names",
    [
        ("a  # b 'c", "a"),
        ('a("b # \\" c", \'d"\', e)', "a e"),
        ('"""a " b\n# c""" + d', "d"),
        ('f"a {b.c} {{d}} {e}"', "b e"),
        ("a(b=c, d=e==g)", "a c e g"),
        ("a(1e-05, 0xFF, größe)", "a größe"),
    ],
)
def test_text_mentions_nothing(source, names):
    assert list(mentions(source).names) == names.split()
