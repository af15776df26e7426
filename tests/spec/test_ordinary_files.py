"""However a spec was saved or spelt, it has the hash of the clean file."""

from pathlib import Path

import pytest

from codegen.network import load_bytes

CLEAN = """\
params: {drop: 0.00001}
dims: {time: dynamic, mel: 3}
inputs:
  x: {shape: [batch, time, mel]}
network:
  first: {class: linear, from: x, out_dim: 16}
  second: {class: linear, from: first, out_dim: 16}
  output: dropout(second, rate=drop)
"""
MERGED = CLEAN.replace("first: {", "first: &a {").replace(
    "class: linear, from: first, out_dim: 16", "<<: *a, from: first"
)
VARIANTS = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16, big-endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "document markers": f"%YAML 1.1\n---\n{CLEAN}...\n".encode(),
    "merge keys": MERGED.encode(),
    "quoted numbers": CLEAN.replace("16", "'16'").replace("3", '"3"').encode(),
    "exponent": CLEAN.replace("0.00001", "1e-5").encode(),
    "trailing blanks": CLEAN.replace("\n", " \t \n").encode(),
    "no last line end": CLEAN.rstrip().encode(),
    "comments": CLEAN.replace("\n", "  # größe, 层 “x”\n").encode(),
    "names": CLEAN.replace("mel", "größe").replace("time", "层").encode(),
    "words that YAML 1.1 takes for booleans": CLEAN.replace("mel", "no")
    .replace("time", "on")
    .replace("drop:", "y:")
    .replace("=drop", "=y")
    .encode(),
}


def hash_of(data):
    return load_bytes(data, "spec.yaml", Path()).hash


@pytest.mark.parametrize("name", VARIANTS)
def test_the_hash_is_that_of_the_clean_file(name):
    assert VARIANTS[name] != CLEAN.encode()
    assert hash_of(VARIANTS[name]) == hash_of(CLEAN.encode())
