"""One line says what to install, and one install is enough."""

import re
import shlex
import sys

import pytest

from codegen.commands.main import main
from tests.helpers.command_line import SMALL_SPEC, write_spec
from tests.helpers.paths import ROOT


def extra(name):
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    return set(re.findall('"(.*?)"', re.search(f"^{name} = .*", project, re.M)[0]))


@pytest.mark.parametrize(
    "format, name",
    [("onnx", "export"), ("rasr", "export"), ("savedmodel", "tensorflow")],
)
def test_an_export_names_all_that_it_needs(format, name, tmp_path, monkeypatch, capsys):
    for package in "numpy", "tensorflow", "torch", "onnxscript", "onnxruntime":
        monkeypatch.setitem(sys.modules, package, None)
    spec, output = write_spec(tmp_path, SMALL_SPEC), tmp_path / "exported"
    assert main(["export", str(spec), "--format", format, "-o", str(output)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    packages = shlex.split(line.partition("pip install ")[2])
    assert set(packages) == extra(name) - {"safetensors"}  # that is for some --weights


@pytest.mark.parametrize(
    "command, package",
    [
        ("convert spec.yaml a.npz b.safetensors", "PyTorch"),
        ("import hf:some/model -o spec.yaml", "huggingface_hub"),
    ],
)
def test_numpy_is_not_asked_for_alone(command, package, tmp_path, monkeypatch, capsys):
    for name in "numpy", "torch", "huggingface_hub":
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 2
    assert f"needs {package}" in capsys.readouterr().err
