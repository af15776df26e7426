"""Between plain tensors and those of RETURNN's PyTorch engine."""

import typing

import returnn.frontend as rf
import torch
from returnn.forward_iface import ForwardCallbackIface
from returnn.tensor import batch_dim
from torch import Tensor

from codegen.templates.engines.blocks.results import ResultFiles
from codegen.templates.engines.blocks.steps import divisible, unpadded
from codegen.templates.torch.blocks.losses import Loss


def lengths_of(x: rf.Tensor) -> Tensor:
    return x.dims[1].dyn_size_ext.raw_tensor


def mark_losses(losses: dict[str, Loss]) -> None:
    for name, loss in losses.items():
        total, count = map(rf.convert_to_tensor, divisible(loss))
        rf.get_run_ctx().mark_as_loss(
            total, name, use_normalized_loss=True, custom_inv_norm_factor=count
        )


def mark_output(name: str, x: Tensor, *lens: Tensor) -> None:
    """`lens` has the lengths of the axes after the batch, as far as they vary."""
    context = rf.get_run_ctx()
    template = context.expected_outputs[name]
    for dim, along_dim in zip(template.dims[1:], lens, strict=False):
        dim.dyn_size_ext = rf.convert_to_tensor(along_dim.cpu(), dims=[batch_dim])
    output = template.copy_template()
    output.raw_tensor = unpadded(x, *lens)
    context.mark_as_output(output, name)


def mark_hypotheses(name: str, results: dict[str, Tensor]) -> None:
    lens = results[f"{name}_lens"]
    beam_sizes = torch.full_like(lens[:, 0], lens.shape[1])
    mark_output(name, results[name], beam_sizes, lens.amax(dim=1))
    mark_output(f"{name}_lens", lens, beam_sizes)
    mark_output(f"{name}_scores", results[f"{name}_scores"], beam_sizes)


class WritingCallback(ForwardCallbackIface):
    """Hands each sequence's results to the files."""

    def __init__(self, files: ResultFiles) -> None:
        self.files = files

    def process_seq(self, *, seq_tag: str, outputs: typing.Any, **_: object) -> None:
        self.files.add(
            seq_tag, {name: x.raw_tensor for name, x in outputs.data.items()}
        )

    def finish(self, **_: object) -> None:
        self.files.close()
