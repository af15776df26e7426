"""Knows by its first bytes a file that stands where another was wanted."""

import re

HEAD_BYTES = 64
_SIGNATURES = {
    rb"version https://git-lfs\.": "a pointer of Git LFS; `git lfs pull` gets the file",
    rb"(?i)\s*<(!doctype html|html)": "a web page; download the raw file",
    rb"\x1f\x8b": "packed with gzip; unpack it",
    rb"PK\x03\x04": "a zip archive, such as a .npz or .pt file",
    rb"\x93NUMPY": "a single array of `numpy.save`",
    rb"\x89HDF": "an HDF5 file",
    rb"GGUF.\0": "a GGUF file",
}


def recognised(data: bytes) -> str | None:
    """What the file is, in words that follow `it is`."""
    head = data[:HEAD_BYTES]
    return next((x for start, x in _SIGNATURES.items() if re.match(start, head)), None)
