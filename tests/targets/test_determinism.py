"""One spec gives the same bytes, and so the same hash, whatever is around it."""

import random
import shutil
from pathlib import Path

import pytest
import yaml

import codegen
from tests.helpers.command_line import ASCII_LOCALE, output_of, write_spec
from tests.helpers.paths import GOLDEN

SPEC = GOLDEN / "blstm_ctc.yaml"


@pytest.fixture(scope="module")
def expected() -> bytes:
    return output_of("render", SPEC, env={"PYTHONHASHSEED": "0"})


def shuffle_keys(node: yaml.Node, generator: random.Random) -> None:
    if isinstance(node, yaml.MappingNode):
        generator.shuffle(node.value)
        for _, value in node.value:
            shuffle_keys(value, generator)


@pytest.mark.parametrize("seed", ["1", "2", "42", "4294967295"])
def test_hash_seeds(expected: bytes, seed: str) -> None:
    assert output_of("render", SPEC, env={"PYTHONHASHSEED": seed}) == expected


@pytest.mark.parametrize(
    "env", [ASCII_LOCALE, {"LC_ALL": "C.UTF-8"}, {"PYTHONIOENCODING": "utf-16"}]
)
def test_locales(expected: bytes, env: dict[str, str]) -> None:
    assert output_of("render", SPEC, env=env) == expected


def test_working_folders_and_the_folder_of_the_spec(
    expected: bytes, tmp_path: Path
) -> None:
    folder = tmp_path / "an other földer"
    folder.mkdir()
    shutil.copy(SPEC, folder)
    assert output_of("render", SPEC, cwd=tmp_path) == expected
    assert output_of("render", SPEC.name, cwd=folder) == expected
    assert output_of("render", Path(folder.name, SPEC.name), cwd=tmp_path) == expected


@pytest.mark.parametrize("seed", range(10))
def test_key_orders(expected: bytes, tmp_path: Path, seed: int) -> None:
    root = yaml.compose(SPEC.read_bytes())
    assert root is not None
    original = yaml.serialize(root)
    shuffle_keys(root, random.Random(seed))
    shuffled = yaml.serialize(root)
    assert shuffled != original
    spec = write_spec(tmp_path, shuffled, SPEC.name)
    assert codegen.load(spec).render().encode() == expected


def test_nearby_black_settings_are_ignored(expected: bytes, tmp_path: Path) -> None:
    settings = "[tool.black]\nline-length = 40\nskip-string-normalization = true\n"
    (tmp_path / "pyproject.toml").write_text(settings)
    (tmp_path / "black").write_text(settings)  # the user's own, under XDG_CONFIG_HOME
    shutil.copy(SPEC, tmp_path)
    env = {"XDG_CONFIG_HOME": str(tmp_path)}
    assert output_of("render", SPEC.name, cwd=tmp_path, env=env) == expected


def test_compiles_in_one_process_leave_no_trace(
    expected: bytes, tmp_path: Path
) -> None:
    first = codegen.load(SPEC)
    assert first.render().encode() == expected
    codegen.load(write_spec(tmp_path)).render()
    assert codegen.load(SPEC, {"hidden": 8}).render().encode() != expected
    assert codegen.load(SPEC).render().encode() == expected
    assert first.render().encode() == expected
