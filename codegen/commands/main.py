"""The entry point. It imports the rest late, so that an early Ctrl-C is silent too."""

import atexit
import gc
from collections.abc import Sequence

_INTERRUPTED = 130  # what a shell reports for a process ended by SIGINT


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        _spare_the_collector()
    try:
        from codegen.commands.dispatch import run_command

        return run_command(argv)
    except BaseException as error:
        # While a class is made or an extension loads, Python wraps it in another error.
        cause: BaseException | None = error
        while cause and not isinstance(cause, KeyboardInterrupt):
            cause = cause.__context__ or cause.__cause__
        if cause is None:
            raise
        return _INTERRUPTED


def _spare_the_collector() -> None:
    """A short process frees little, and its scans take a tenth of a render's time."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
