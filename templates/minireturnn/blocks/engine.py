"""What MiniReturnn's engine leaves to the config."""

import typing

import numpy
import torch
from returnn.torch.context import RunCtx, get_run_ctx
from torch import Tensor, nn

from codegen.templates.engines.blocks.steps import divisible, unpadded
from codegen.templates.torch.blocks.losses import Loss


def mark_losses(run_ctx: RunCtx, losses: dict[str, Loss]) -> None:
    for name, loss in losses.items():
        total, count = divisible(loss)
        run_ctx.mark_as_loss(total, name, inv_norm_factor=count)


def sequence_of(row: int, x: Tensor, *lens: Tensor) -> numpy.ndarray:
    """One row of a result, without its padding."""
    rows = slice(row, row + 1)
    return unpadded(x[rows], *(each[rows] for each in lens))[0].cpu().numpy()


def watch_loading(model: nn.Module) -> set[str]:
    """The keys that no file has held so far."""
    lacking = set(model.state_dict())

    def note(module: nn.Module, keys: typing.Any) -> None:
        lacking.intersection_update(keys.missing_keys)

    model.register_load_state_dict_post_hook(note)
    return lacking


def check_loaded(lacking: set[str]) -> None:
    """To load from several files, the engine must be told to ignore what one lacks."""
    if lacking:
        raise ValueError("\n  ".join(["no file has these weights:", *sorted(lacking)]))


def resume_step_count() -> None:
    """When it resumes a training, the engine would count the steps from 0 again."""
    engine = get_run_ctx().engine
    if engine.config.value("task", "train") != "train":
        return
    epoch, filename = engine.get_epoch_model(engine.config)
    if epoch:
        checkpoint = torch.load(f"{filename}.pt", map_location="cpu", mmap=True)
        engine._train_step = checkpoint["step"]
