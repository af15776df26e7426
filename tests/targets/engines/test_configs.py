"""The engines' configs as text, and in RETURNN's own reader."""

import importlib.util
import pickle
import re
from pathlib import Path

import pytest

import codegen
from codegen.emit.module import library_of
from codegen.pycode.library import Mentions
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
    text = f'{HEAD}  {name}: {{shape: {shape}}}\nnetwork: {{output: {name}}}\noutputs: {{y: data, z: "{name} + length(data)"}}'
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
    import returnn

    read = re.compile(r"config\.(?:\w+)\(\s*\"(\w+)\"")
    files = Path(returnn.__file__).parent.rglob("*.py")
    keys = {key for file in files for key in read.findall(file.read_text())}
    assert {"batch_size", "train_step"} <= keys
    for folder in "returnn_torch", "minireturnn":
        assert not keys & all_blocks("engines", folder)[0].names


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")
def test_returnn_can_send_every_building_block_to_its_data_workers(tmp_path):
    from returnn.config import Config

    _, selection = all_blocks("engines", "returnn_torch")
    source = codegen.load(GOLDEN / "lm_fusion.yaml").render("returnn-torch")
    imports = [f"import {name}" for name in selection.imports]
    (tmp_path / "config").write_text("\n".join([source, *imports, *selection.blocks]))
    config = Config()
    config.load_file(str(tmp_path / "config"))
    copy = pickle.loads(pickle.dumps(config))
    assert copy.typed_value("extern_data").keys() == {"data", "labels"}
