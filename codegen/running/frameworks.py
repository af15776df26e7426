"""What a few commands need, and the compiler does not."""

import importlib.util
import os

from codegen.running.errors import RunError

# The targets that can run by themselves.
FRAMEWORKS = ("tensorflow", "torch")
_FOR_TORCH = "'torch>=2.13' numpy"
_FOR_ONNX = f"'onnxscript>=0.5' 'onnxruntime>=1.20' {_FOR_TORCH}"
# By the name of its import: what a package is called, and what to install.
_PACKAGES = {
    "tensorflow": ("TensorFlow", "'tensorflow>=2.20'"),
    "torch": ("PyTorch", _FOR_TORCH),
    "numpy": ("NumPy", "numpy"),
    "safetensors": ("safetensors", "safetensors ml_dtypes numpy"),
    "ml_dtypes": ("ml_dtypes", "ml_dtypes"),
    "huggingface_hub": (
        "huggingface_hub",
        "huggingface_hub safetensors ml_dtypes numpy",
    ),
    "onnxscript": ("ONNX Script", _FOR_ONNX),
    "onnxruntime": ("ONNX Runtime", _FOR_ONNX),
}


def is_installed(package: str) -> bool:
    """Looks without importing, which would take seconds."""
    return all(map(importlib.util.find_spec, (package, "numpy")))


def require(package: str, user: str) -> None:
    """Checks that it is there, and quietens it."""
    if not is_installed(package):
        title, packages = _PACKAGES[package]
        raise RunError(f"{user} needs {title}; to install it: pip install {packages}")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
