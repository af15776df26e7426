"""What a few commands need, and the compiler does not."""

import importlib.util
import os

from codegen.commands.command import CommandError


def require_tensorflow(user: str) -> None:
    """Checks that it is there, and quietens it. Importing it would take seconds."""
    if importlib.util.find_spec("tensorflow") is None:
        raise CommandError(
            f"{user} needs TensorFlow; to install it: pip install 'tensorflow>=2.20'"
        )
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
