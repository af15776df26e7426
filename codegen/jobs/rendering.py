"""What a job does when it runs."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from codegen.network import Network, load
from codegen.parts import Parts
from codegen.spec import read_spec
from codegen.spec.flattening import flatten, to_yaml, with_values


def load_snapshot(
    text: str, params: Mapping[str, object], spec_file: Path, parts: Parts = ()
) -> Network:
    """Writes the self-contained spec, and loads it."""
    spec_file.write_text(
        to_yaml(with_values(json.loads(text), params)), encoding="utf-8"
    )
    return load(spec_file, only=parts or None)


def checked_snapshot(path: str, params: Mapping[str, object]) -> str:
    """The text of a spec that another job wrote. Its mistakes point into that file."""
    load(path, params)
    return json.dumps(flatten(read_spec(path)))
