"""netgen compiles YAML network specs to readable, standalone TensorFlow source."""

from codegen.diagnostics import SpecError
from codegen.network import Network, load

__all__ = ["Network", "SpecError", "load"]
