"""Pauses Python's cycle collector while a large tree is built."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Its scans of a growing tree free nothing, and take 40% of a large spec's time."""
    # Only the call that finds it running touches it, or threads could leave it off.
    was_enabled = gc.isenabled()
    if was_enabled:
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
