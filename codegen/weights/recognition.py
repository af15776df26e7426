"""Tells the format of a file of weights, or why it has none, before it is read."""

from __future__ import annotations

import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from codegen.diagnostics import printable
from codegen.running.errors import RunError
from codegen.spec.signatures import HEAD_BYTES, recognised
from codegen.templates.shared.blocks import npz
from codegen.weights import limits

Format = Literal["npz", "pt", "safetensors", "tensorflow"]
_BY_SUFFIX: dict[str, Format] = {
    ".npz": "npz",
    ".pt": "pt",
    ".pth": "pt",
    ".safetensors": "safetensors",
}
# `torch.save` pickles this number first where it writes no zip archive, as before 1.6.
_OLD_TORCH = 0x1950A86A20F9469CFC6C.to_bytes(10, "little")


def unreadable(path: Path, cause: object) -> RunError:
    return RunError(printable(f"cannot read {path}: {cause}"))


def format_by_name(path: Path) -> Format:
    """A TensorFlow checkpoint is known by a prefix, which may end in anything."""
    return _BY_SUFFIX.get(path.suffix, "tensorflow")


def format_of(path: Path) -> Format:
    """`save_weights` and `torch.save` write under any name, so the content counts."""
    named = format_by_name(path)
    if not path.is_file():
        return named
    if named == "tensorflow" and path.with_suffix(".index").exists():
        return named
    try:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError as error:
        raise unreadable(path, error.strerror) from error
    if head[4:9] == b"\0\0\0\0{":  # the end of the header's length, and its start
        _check_header_size(path, int.from_bytes(head[:8], "little"))
        return "safetensors"
    if head.startswith(b"PK"):
        return _format_of_archive(path)
    if _OLD_TORCH in head:
        return "pt"
    raise _mistaken(path, _content(head))


def _content(head: bytes) -> str:
    if not head:
        return "empty"
    if not any(head):
        return "one that starts with zeros, as an unfinished download does"
    if head.lstrip().startswith(b"{"):
        return "JSON; for a `transformers` model, give its folder"
    return recognised(head) or "of an unknown format, or it is cut short"


def _mistaken(path: Path, content: str) -> RunError:
    if path.suffix in _BY_SUFFIX:
        wanted = f"{path.suffix} file"
    else:
        wanted = ".npz file, nor a .pt or .safetensors file"
    return unreadable(path, f"it is no {wanted}, but {content}")


def _format_of_archive(path: Path) -> Format:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise _mistaken(path, "a broken archive: it is cut short or damaged") from error
    check_unpacked_size(path, sum(member.file_size for member in members))
    if npz.is_checkpoint(path):
        return "pt"
    names = [member.filename for member in members]
    if names and not any(name.endswith(".npy") for name in names):
        raise _mistaken(path, "an archive of other files; unpack it")
    check_names(path, [name.removesuffix(".npy") for name in names])
    return "npz"


def _check_header_size(path: Path, size: int) -> None:
    if size > limits.MAX_HEADER_BYTES:
        limit = f"{limits.MAX_HEADER_BYTES:,} bytes"
        raise unreadable(path, f"its header passes the limit of {limit}")


def check_unpacked_size(path: Path, size: int) -> None:
    limit = max(limits.MAX_GROWTH * path.stat().st_size, limits.MAX_GROWN_BYTES)
    if size > limit:
        cause = (
            f"it unpacks to {size:,} bytes, past the limit of {limit:,} for its size"
        )
        raise unreadable(path, cause)


def check_count(path: Path, tensors: int) -> None:
    if tensors > limits.MAX_TENSORS:
        raise unreadable(path, f"it passes the limit of {limits.MAX_TENSORS:,} tensors")


def check_names(path: Path, names: Collection[object]) -> None:
    check_count(path, len(names))
    seen = set()
    for name in names:
        if not isinstance(name, str):
            raise unreadable(
                path, f"a key is of type {type(name).__name__}, not a name"
            )
        if not name.isprintable():
            raise unreadable(path, f"it is damaged: {name!a} is no name of a tensor")
        if name in seen:
            raise unreadable(path, f"it has two tensors called {name}")
        seen.add(name)
