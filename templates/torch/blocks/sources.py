"""A weight that is used as it is."""

from torch import Tensor, nn

from codegen.templates.torch.blocks.initializers import WeightInit, zeros_init
from codegen.templates.torch.blocks.parameters import Initializer


class LearnedTensor(nn.Module):
    """() -> weight"""

    def __init__(
        self,
        init: Initializer,
        shape: list[int],
        *,
        weight_init: WeightInit = zeros_init,
    ) -> None:
        super().__init__()
        init.add(self, "weight", shape, weight_init)

    def forward(self) -> Tensor:
        return self.weight.clone()  # as an output, it must not change with the weight
