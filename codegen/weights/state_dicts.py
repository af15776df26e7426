"""Weights as the PyTorch target's `state_dict`, in .pt and .safetensors files."""

from __future__ import annotations

import io
import warnings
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
from codegen.weights.recognition import check_names, check_unpacked_size, unreadable
from codegen.weights.tensor_files import open_safetensors, read_tensor


class StateDicts:
    """Keys and layouts are what the generated model says they are."""

    def __init__(self, network: Network) -> None:
        with torch.device("meta"):
            self._weights = generated_module(network, "torch").Model()._weights

    def readers(self, path: Path, format: str, moves: dict[str, str]) -> Any:
        state = read_checkpoint(path) if format == "pt" else _read_safetensors(path)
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


def read_checkpoint(path: Path) -> dict[str, torch.Tensor]:
    try:
        # Given a path, PyTorch would take the format from its suffix.
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they ask for reports to PyTorch
            state: dict[str, torch.Tensor] = read_state_dict(file)
    except ValueError as error:
        raise unreadable(path, error) from error
    except Exception as error:  # the unpickler lets through whatever it stumbles on
        raise unreadable(path, f"it is cut short or damaged: {error!r}") from error
    check_names(path, state)
    # A view, as `expand` makes, may be far larger than what is stored.
    sizes = (x.numel() * x.element_size() for x in state.values())
    check_unpacked_size(path, max(sizes, default=0))
    return state


def _read_safetensors(path: Path) -> dict[str, torch.Tensor]:
    file = open_safetensors(path, "pt")
    return {key: read_tensor(path, key, file.get_tensor) for key in file.keys()}
