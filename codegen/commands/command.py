"""What a command is, and how it ends."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

SPEC_SUFFIXES = (".yaml", ".yml")
STANDARD_STREAM = "-"


class Status(IntEnum):
    """The exit status. Of several results, the highest is the one to report."""

    FINE = 0
    DIFFERENT = 1
    BAD_INPUT = 2
    CLOSED_PIPE = 141  # what a shell reports for a process ended by SIGPIPE


class CommandError(Exception):
    """A failure that has no position in a spec, such as a file that cannot be written."""

    def __str__(self) -> str:
        return f"netgen: error: {super().__str__()}"


@dataclass(frozen=True)
class Command:
    """Every start imports every command, so `run` imports what is slow to import."""

    name: str
    summary: str
    examples: tuple[str, ...]
    add_arguments: Callable[[ArgumentParser], None]
    run: Callable[[Namespace], Status]
