"""Each errors/NAME.yaml gives exactly the messages in NAME.txt.

To update those: `python -m tests.checks.test_errors`, and then read the diff as a user would.
"""

import os
from pathlib import Path

import pytest

import codegen

FOLDER = Path(__file__).with_name("errors").resolve()
SPECS = sorted(FOLDER.glob("*.yaml"))


def messages(name):
    """What the command line prints for a spec in the working folder."""
    try:
        network = codegen.load(name)
        network.render()
    except codegen.SpecError as error:
        return f"{error}\n"
    return "".join(f"{warning}\n" for warning in network.warnings)


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.stem)
def test_messages_equal_their_golden(spec, monkeypatch):
    monkeypatch.chdir(FOLDER)
    expected = spec.with_suffix(".txt").read_text(encoding="utf-8")
    assert expected, "this spec has no mistake"
    assert (
        messages(spec.name) == expected
    ), "to update: python -m tests.checks.test_errors"


@pytest.mark.parametrize(
    "name, count", [("twenty_dependants", 1), ("two_unrelated", 2), ("in_module", 2)]
)
def test_only_root_causes_are_reported(name, count):
    with pytest.raises(codegen.SpecError) as caught:
        codegen.load(FOLDER / f"{name}.yaml")
    assert len(caught.value.diagnostics) == count


if __name__ == "__main__":
    os.chdir(FOLDER)
    for spec in SPECS:
        spec.with_suffix(".txt").write_text(messages(spec.name), encoding="utf-8")
