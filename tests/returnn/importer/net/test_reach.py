"""The random net dicts reach all that the importer takes."""

import ast

from codegen.returnn.importer import translation  # noqa: F401
from codegen.returnn.importer.translating.layer import TRANSLATORS
from tests.helpers.paths import ROOT
from tests.returnn.importer.net import recipes

READERS = {"get", "number", "flag", "initializer", "raw", "inner"}
HOLDERS = {"layer", "options", "given", "declared", "shift"}
OF_OUR_OWN_CLASSES = set(
    "cell_dim forget_bias_init inputs peepholes zoneout_result".split()
)
# These need dims or layers that fit each other, which a blind draw never finds.
ONLY_IN_CASES = set(
    """feature_dim filter filter_perm in_dim out_dim out_dims set_dim_tags
    shape_deps sparse_dim use_global_rec_step_offset window_dim""".split()
)


def options_read():
    """The literal names in calls such as `layer.get("axis")`."""
    for path in (ROOT / "codegen/returnn/importer").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Call(
                    ast.Attribute(
                        ast.Name(holder) | ast.Attribute(attr=holder), reader
                    ),
                    [ast.Constant(str(name)), *_],
                ) if (
                    holder in HOLDERS and reader in READERS
                ):
                    yield name


def words_drawn():
    for path in (ROOT / "tests/returnn/importer/net").glob("[!t]*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.keyword(str(name)):
                    yield name.removesuffix("_")
                case ast.Constant(str(text)):
                    yield from text.split()


def test_every_class_has_a_recipe():
    assert TRANSLATORS.keys() - recipes.LAYERS.keys() == {
        ":i",
        "#frame",
        "#picked",
        "#positions",
    }


def test_every_option_that_is_read_is_drawn():
    read = set(options_read())
    assert len(read) > 100
    assert read - set(words_drawn()) == OF_OUR_OWN_CLASSES | ONLY_IN_CASES
