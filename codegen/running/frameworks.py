"""What a few commands need, and the compiler does not."""

import importlib.util
import os

from codegen.running.errors import RunError

# The targets that can run by themselves.
FRAMEWORKS = ("tensorflow", "torch")
# By the name of its import: what a package is called, and what to install.
_PACKAGES = {
    "tensorflow": ("TensorFlow", "'tensorflow>=2.20'"),
    "torch": ("PyTorch", "'torch>=2.13' numpy"),
    "numpy": ("NumPy", "numpy"),
    "safetensors": ("safetensors", "safetensors ml_dtypes numpy"),
    "ml_dtypes": ("ml_dtypes", "ml_dtypes"),
    "huggingface_hub": (
        "huggingface_hub",
        "huggingface_hub safetensors ml_dtypes numpy",
    ),
    "onnxscript": ("ONNX Script", "onnxscript onnxruntime"),
    "onnxruntime": ("ONNX Runtime", "onnxscript onnxruntime"),
}


def require(package: str, user: str) -> None:
    """Checks that it is there, and quietens it. Importing it would take seconds."""
    if not all(map(importlib.util.find_spec, (package, "numpy"))):
        title, packages = _PACKAGES[package]
        raise RunError(f"{user} needs {title}; to install it: pip install {packages}")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
