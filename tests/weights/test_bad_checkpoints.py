"""A file of weights is read whatever its name, or refused with the cause."""

import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save

from codegen.running.arrays import as_npz
from codegen.weights import limits
from tests.helpers.bad_input import LFS_POINTER, WEB_PAGE, damaged, examples, outcome

STATE = {"output.weight": torch.arange(6.0).reshape(2, 3), "output.bias": torch.ones(2)}
WITH_MAP = ("--map", "map.yaml")


def as_pt(state, **options):
    torch.save(state, data := io.BytesIO(), **options)
    return data.getvalue()


def as_zip(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


FILES = {
    "npz": as_npz({key: x.numpy() for key, x in STATE.items()}),
    "pt": as_pt(STATE),
    "old pt": as_pt(STATE, _use_new_zipfile_serialization=False),
    "safetensors": save(STATE),
}


def convert(name, data, *flags):
    Path(name).write_bytes(data)
    return outcome("convert", "spec.yaml", name, "out.npz", *flags)


@pytest.mark.parametrize("name", ["w.pt", "w.bin", "w.safetensors", "w.npz"])
@pytest.mark.parametrize("format", FILES)
def test_the_content_counts_and_not_the_name(format, name):
    for flags in [WITH_MAP] if format == "npz" else [WITH_MAP, ()]:
        assert convert(name, FILES[format], *flags) is None
        np.testing.assert_equal(dict(np.load("out.npz")), dict(np.load("ours.npz")))


MISTAKEN = {
    "Git LFS": LFS_POINTER,
    "a web page": WEB_PAGE,
    "empty": b"",
    "an unfinished download": bytes(999),
    "gzip": gzip.compress(FILES["pt"]),
    "an archive of other files": as_zip({"model.pt": FILES["pt"]}),
    "give its folder": b'{"weight_map": {}}',
    "a broken archive": FILES["npz"].replace(b"PK\1\2", b"PK\1\3"),
    "not a name": as_pt({1: torch.ones(1)}),
    "no name of a tensor": as_zip({"a\x1b.npy": b""}),
    "header passes the limit": b"\xff\xff\xff\x05\0\0\0\0{",
    "past the limit": as_pt({"output.bias": torch.ones(1).half().expand(10**11)}),
}


@pytest.mark.parametrize("flags", [WITH_MAP, ()])
@pytest.mark.parametrize("cause", MISTAKEN)
def test_the_cause_is_named(cause, flags):
    for name in "w.pt", "w.bin", "w.safetensors", "w.npz":
        assert cause in convert(name, MISTAKEN[cause], *flags)


@pytest.mark.parametrize("format", FILES)
def test_a_download_that_is_cut_short(format):
    for size in 3, 30, len(FILES[format]) - 3:
        message = convert("w.bin", FILES[format][:size], *WITH_MAP)
        assert "cut short" in message or "unexpected EOF" in message


@pytest.mark.parametrize("as_bytes", [as_pt, save])
def test_quantised_weights_do_not_pass_for_real_ones(as_bytes):
    state = {key: x.to(torch.int8) for key, x in STATE.items()}
    assert "quantised" in convert("w.bin", as_bytes(state), *WITH_MAP)


@pytest.mark.parametrize("format", FILES)
def test_the_limit_on_tensors(format, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TENSORS", 1)
    assert "limit of 1 tensors" in convert("w.bin", FILES[format], *WITH_MAP)


def test_the_limit_on_unpacking(monkeypatch):
    monkeypatch.setattr(limits, "MAX_GROWN_BYTES", 1000)
    data = as_zip({"output.bias.npy": bytes(10**6)})
    assert "past the limit" in convert("w.npz", data, *WITH_MAP)


@st.composite
def damaged_files(draw):
    format = draw(st.sampled_from(list(FILES)))
    if format in ("npz", "pt") and draw(st.booleans()):  # past the archive's checksums
        members = members_of(FILES[format])
        first = next(iter(members))
        return as_zip(members | {first: draw(damaged(members[first]))})
    return draw(damaged(FILES[format]))


@examples(50)
@given(damaged_files(), st.sampled_from([WITH_MAP, ()]))
def test_any_damage_is_harmless_or_refused(data, flags):
    convert("w.bin", data, *flags)
