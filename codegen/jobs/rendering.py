"""What a job does when it runs."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from codegen.network import load
from codegen.parts import Only
from codegen.spec import read_spec
from codegen.spec.flattening import flatten, to_yaml, with_values


def render_snapshot(
    text: str,
    params: Mapping[str, object],
    target: str,
    spec_file: Path,
    model_file: Path,
    xla: bool = False,
    only: Only = None,
) -> str:
    """Writes the self-contained spec and its model, and gives the model hash."""
    spec_file.write_text(
        to_yaml(with_values(json.loads(text), params)), encoding="utf-8"
    )
    network = load(spec_file, only=only)
    model_file.write_text(network.render(target, xla=xla), encoding="utf-8")
    return network.hash


def checked_snapshot(path: str, params: Mapping[str, object]) -> str:
    """The text of a spec that another job wrote. Its mistakes point into that file."""
    load(path, params)
    return json.dumps(flatten(read_spec(path)))
