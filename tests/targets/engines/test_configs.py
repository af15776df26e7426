"""The engines' configs as text, and in RETURNN's own reader."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

import codegen
from codegen.emit.module import library_of
from codegen.pycode.mentions import Mentions
from tests.helpers.models import load_text
from tests.helpers.paths import GOLDEN
from tests.helpers.style import assert_well_formed

each_engine = pytest.mark.parametrize("target", ["returnn-torch", "minireturnn"])
HEAD = """\
dims: {time: dynamic, other: dynamic, feature: 3}
inputs:
  data: {shape: [batch, time, feature]}
"""


def refusal(text, target):
    with pytest.raises(codegen.SpecError) as error:
        load_text(text).render(target)
    (found,) = error.value.diagnostics
    return found.position.line, found.message


@each_engine
@pytest.mark.parametrize(
    "name, shape, reason",
    [
        ("extra", "[batch, time, other]", "two dynamic dims"),
        ("extra", "[feature]", "no batch dim"),
        ("extra", "[time, batch]", "another order"),
        ("extra", "[batch, feature, time]", "another order"),
        ("epoch", "[batch]", "each batch has that key"),
        ("seq_tag", "[batch]", "each batch has that key"),
        ("backend", "[]", "uses that key itself"),
        ("longest", "[]", "uses that key itself"),
    ],
)
def test_an_input_that_cannot_be_fed_is_refused_at_its_line(
    target, name, shape, reason
):
    text = f"{HEAD}  {name}: {{shape: {shape}}}\nnetwork: {{output: relu(data)}}\n"
    text += f"losses: {{size: {{class: loss, from: 1.0 * {name}}}}}"
    line, message = refusal(text, target)
    assert line == 4 and f"cannot feed `{name}`" in message and reason in message


@each_engine
def test_an_input_that_no_step_passes_is_no_obstacle(target):
    text = HEAD + "  unused: {shape: [feature]}\nnetwork: {output: relu(data)}"
    assert '"unused"' not in load_text(text).render(target)


@each_engine
def test_an_output_without_a_row_for_each_sequence_is_refused(target):
    text = HEAD + "network:\n  output: {class: variable, shape: [feature]}\n"
    text += "outputs:\n  rows: data\n  table: output"
    assert refusal(text, target)[0] in (5, 8)


@each_engine
@pytest.mark.parametrize("only", [None, "losses", "outputs"])
def test_a_config_is_clean_code(target, only):
    assert_well_formed(
        codegen.load(GOLDEN / "lm_fusion.yaml", only=only).render(target)
    )


def all_blocks(*folders):
    library = library_of("torch", frozenset(), folders)
    everything = "\n".join(p.source for b in library._blocks.values() for p in b)
    code = Mentions(
        dict.fromkeys(library.names), attributes={*re.findall(r"\w+", everything)}
    )
    return library, library.select(code)


def test_no_building_block_is_called_like_a_key_of_the_config():
    (folder,) = importlib.util.find_spec("returnn").submodule_search_locations
    read = re.compile(r"config\.(?:\w+)\(\s*\"(\w+)\"")
    files = Path(folder).rglob("*.py")
    keys = {key for file in files for key in read.findall(file.read_text())}
    assert {"batch_size", "train_step"} <= keys
    for folder in "returnn_torch", "minireturnn":
        assert not keys & all_blocks("engines", folder)[0].names


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")
def test_returnn_can_send_every_building_block_to_its_data_workers(tmp_path):
    _, selection = all_blocks("engines", "returnn_torch")
    source = codegen.load(GOLDEN / "lm_fusion.yaml").render("returnn-torch")
    imports = [f"import {name}" for name in selection.imports]
    (tmp_path / "config").write_text("\n".join([source, *imports, *selection.blocks]))
    script = """
import pickle
from returnn.config import Config
config = Config()
config.load_file("config")
print(*pickle.loads(pickle.dumps(config)).typed_value("extern_data"))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert printed.split() == [b"data", b"labels"]
