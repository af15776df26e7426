"""What a few commands need, and the compiler does not."""

import importlib.util
import os

from codegen.commands.command import CommandError

# For each target that can run: what it is called, and what to install.
FRAMEWORKS = {
    "tensorflow": ("TensorFlow", "'tensorflow>=2.20'"),
    "torch": ("PyTorch", "'torch>=2.13' numpy"),
}


def require(framework: str, user: str) -> None:
    """Checks that it is there, and quietens it. Importing it would take seconds."""
    if not all(map(importlib.util.find_spec, (framework, "numpy"))):
        title, packages = FRAMEWORKS[framework]
        raise CommandError(
            f"{user} needs {title}; to install it: pip install {packages}"
        )
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
