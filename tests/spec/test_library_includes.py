"""`include: netgen:NAME`, however it is misspelt."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegen.spec.shipped import shipped_files
from tests.helpers.bad_input import LFS_POINTER, damaged, examples, outcome
from tests.helpers.command_line import SMALL_SPEC


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def including(text):
    Path("spec.yaml").write_bytes(SMALL_SPEC.encode() + b"include: " + text)
    return outcome("hash", "spec.yaml")


@pytest.mark.parametrize(
    "text", ["llama", "netgen:llama.yaml", "netgen/llama", "NETGEN:llama"]
)
def test_a_near_name_leads_to_the_library(text):
    assert "write `netgen:llama`" in including(text.encode())


@pytest.mark.parametrize("text", ["netgen: llama", "[netgen: llama]", "netgen:"])
def test_a_space_after_the_prefix(text):
    assert "without a space" in including(text.encode())


def test_a_pointer_of_git_lfs_is_named():
    Path("blocks.yaml").write_bytes(LFS_POINTER)
    message = including(b"blocks.yaml")
    assert message.startswith("spec.yaml:6:10") and "Git LFS" in message


@examples(20)
@given(st.lists(st.sampled_from(list(shipped_files())), min_size=1), st.data())
def test_any_includes_load_or_are_refused(names, data):
    text = f"[{', '.join(names)}]".encode()
    assert including(text) is None
    message = including(data.draw(damaged(text)))
    assert message is None or message.startswith("spec.yaml:")
