"""Dims, their arithmetic, and the types of tensors."""

from codegen.dims.dim import BATCH, BEAM, UNKNOWN, Dim, as_dim
from codegen.dims.tensor_type import UNKNOWN_TYPE, TensorType

__all__ = ["BATCH", "BEAM", "UNKNOWN", "UNKNOWN_TYPE", "Dim", "TensorType", "as_dim"]
