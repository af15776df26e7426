"""The arguments that name files with weights."""

from __future__ import annotations

import time
from argparse import Action, ArgumentError, ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from codegen.commands.output import refuse_overwriting, report

if TYPE_CHECKING:
    from codegen.weights.mapping import Incoming

_SECONDS_OF_SILENCE = 2


class _Move(Action):
    """Belongs to the `--weights` before it."""

    def __call__(self, *arguments: Any, **_: Any) -> None:
        found, value = arguments[1:3]
        old, equals, new = value.partition("=")
        if not equals or not found.weights:
            raise ArgumentError(self, "expected OLD=NEW, after a --weights")
        found.weights[-1][1][old] = new


def add_weights_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--weights",
        metavar="FILE",
        type=lambda name: (Path(name), {}),
        action="append",
        help="the weights, in any format of `convert`; may be repeated",
    )
    parser.add_argument(
        "--move",
        metavar="OLD=NEW",
        action=_Move,
        help="of the last file, take what is under the path OLD, as NEW",
    )


def weight_files(
    arguments: Namespace, output: str | Path | None
) -> list[tuple[Path, dict[str, str]]]:
    """Each file with its moves. None of them may be the `output`."""
    files = [(path, moves or {"": ""}) for path, moves in arguments.weights or ()]
    if output:
        for path, _ in files:
            refuse_overwriting(output, weights=path)
    return files


def warn(message: str) -> None:
    report(f"netgen: warning: {message}")


def with_progress(weights: Incoming) -> Iterator[tuple[str, Any]]:
    """Says how far it has come, every few seconds."""
    last = time.monotonic()
    for count, weight in enumerate(weights, 1):
        yield weight
        if time.monotonic() - last > _SECONDS_OF_SILENCE:
            report(f"netgen: {count} of {len(weights)} weights are converted")
            last = time.monotonic()
