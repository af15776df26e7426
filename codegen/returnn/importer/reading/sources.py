"""Reads a RETURNN network as plain data: from JSON, or by running a config."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from codegen.diagnostics import Diagnostic, Position, Source, SpecError
from codegen.returnn.importer.reading.dim_tags import with_shape

_RUNNER = Path(__file__).with_name("config_runner.py")
_DEEPEST = 64


def read_source(
    path: str | Path, *, execute: bool = False, epoch: int | None = None
) -> dict[str, Any]:
    """The source's `network`, its `extern_data`, and settings such as `target`.

    Tuples are lists, and `{"$python": NAME}` stands for a value that JSON lacks. Each
    entry of `extern_data` is a mapping, also where the source has `num_outputs`.

    Args:
        execute: Allows a config to run, in a child process.
        epoch: What `get_network` is called with; by default the config's last.
    """
    path = Path(path)
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        message = f"cannot read this file: {error.strerror}"
        raise _error(Source(str(path)), message) from None
    source = Source(str(path), tuple(text.splitlines()))
    if not is_config(path):
        document = _parse_json(text, source)
    elif execute:
        document = _run_config(path, source, epoch)
    else:
        raise _error(
            source,
            "a RETURNN config is a program, and must run to give its network",
            "if you trust it, add `--execute`",
        )
    return _checked(document, source)


def is_config(path: str | Path) -> bool:
    """Whether a source is a program, and not JSON."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return False
    return Path(path).suffix != ".json" and not text.lstrip().startswith("{")


def _parse_json(text: str, source: Source) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        position = Position(source, error.lineno, error.colno)
        raise SpecError([Diagnostic(position, f"invalid JSON: {error.msg}")]) from None
    except (RecursionError, ValueError):
        raise _error(source, "this JSON is too deep, or has a huge number") from None


def _run_config(path: Path, source: Source, epoch: int | None) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        # As a script, the runner would let the importer's files hide other modules.
        start = "import runpy, sys; runpy.run_path(sys.argv.pop(1), None, '__main__')"
        arguments = [_RUNNER, path.resolve(), result, json.dumps(epoch)]
        child = subprocess.run(
            [sys.executable, "-c", start, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if child.returncode or not result.exists():
            message = f"the config ended its process, with status {child.returncode}"
            last_words = tuple(child.stderr.strip().splitlines()[-3:])
            raise SpecError([Diagnostic(Position(source), message, notes=last_words)])
        answer = json.loads(result.read_text(encoding="utf-8"))
    if "error" in answer:
        position = Position(source, answer["line"])
        raise SpecError([Diagnostic(position, answer["error"], answer["hint"])])
    return answer["document"]


def _checked(document: Any, source: Source) -> dict[str, Any]:
    network = document.get("network") if isinstance(document, dict) else None
    if not isinstance(network, dict) or not network:
        hint = "it needs `network`, which maps names to layers, or `get_network`"
        raise _error(source, "found no network here", hint)
    if _is_too_deep(document):
        raise _error(source, f"this is nested past the limit of {_DEEPEST} levels")
    if not isinstance(document.get("behavior_version") or 0, int):
        raise _error(source, "`behavior_version` must be a whole number")
    inputs = document.get("extern_data") or _old_style_inputs(document)
    if not isinstance(inputs, dict) or not inputs:
        hint = "it needs `extern_data`, or `num_inputs` and `num_outputs`"
        raise _error(source, "found no inputs here", hint)
    extern_data = {
        key: with_shape(_input(key, value, source)) for key, value in inputs.items()
    }
    return {**document, "extern_data": extern_data}


def _is_too_deep(document: Any) -> bool:
    level = [document]
    for _ in range(_DEEPEST):
        groups = (x.values() if isinstance(x, dict) else x for x in level)
        level = [x for group in groups for x in group if isinstance(x, dict | list)]
    return bool(level)


def _old_style_inputs(document: dict[str, Any]) -> dict[str, Any]:
    inputs = document.get("num_outputs") or {}
    if not isinstance(inputs, dict):
        inputs = {str(document.get("target", "classes")): inputs}
    if document.get("num_inputs"):
        rank = 1 if document.get("sparse_input") else 2
        key = str(document.get("default_input", "data"))
        return {key: [document["num_inputs"], rank], **inputs}
    return inputs


def _input(key: str, value: Any, source: Source) -> dict[str, Any]:
    """Spells out `size` and `[size, rank]`, where rank 1 means labels."""
    match value:
        case dict():
            return value
        case int(size):
            return _input(key, [size, 2 if key == "data" else 1], source)
        case [int(size), 1]:
            return {"dim": size, "shape": [None], "sparse": True}
        case [int(size), int(rank)] if 1 < rank < 10:
            return {"dim": size, "shape": [None] * (rank - 1) + [size]}
    raise _error(source, f"the input `{key}` must be a mapping or `[size, rank]`")


def _error(source: Source, message: str, hint: str | None = None) -> SpecError:
    """An error about the whole file, so without a line of it."""
    return SpecError([Diagnostic(Position(Source(source.name)), message, hint)])
