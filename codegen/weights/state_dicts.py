"""Weights as the PyTorch target's `state_dict`, in .pt and .safetensors files."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import torch

from codegen.network import Network
from codegen.running.arrays import Arrays
from codegen.running.model import generated_module
from codegen.templates.torch.blocks.weights_io import (
    read_state_dict,
    state_dict_readers,
)


class StateDicts:
    """Keys and layouts are what the generated model says they are."""

    def __init__(self, network: Network) -> None:
        with torch.device("meta"):
            self._weights = generated_module(network, "torch").Model()._weights

    def readers(self, path: Path, format: str, moves: dict[str, str]) -> Any:
        state = read_state_dict(path) if format == "pt" else _read_safetensors(path)
        return state_dict_readers(state, moves, self._weights)

    def as_checkpoint(self, weights: Arrays) -> bytes:
        """As RETURNN's engines load it."""
        data = io.BytesIO()
        torch.save({"model": self._state_dict(weights), "epoch": 1, "step": 1}, data)
        return data.getvalue()

    def as_safetensors(self, weights: Arrays) -> bytes:
        from safetensors.torch import save

        data: bytes = save(self._state_dict(weights), metadata={"format": "pt"})
        return data

    def _state_dict(self, weights: Arrays) -> dict[str, Any]:
        state = {}
        for path, array in sorted(weights.items()):
            weight = self._weights[path]
            state[weight.key] = (
                torch.from_numpy(array).permute(weight.axes).contiguous()
            )
        return state


def _read_safetensors(path: Path) -> Any:
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        return load_file(path)
    except SafetensorError as error:
        raise ValueError(f"it is no whole .safetensors file: {error}") from error
