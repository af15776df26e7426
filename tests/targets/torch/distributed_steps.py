"""`python distributed_steps.py FOLDER RANK WORLD` trains FOLDER/model.py on its share."""

import runpy
import sys
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from torch import nn


class Losses(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, **inputs):
        return self.model.losses(**inputs)


def main(folder, rank, world):
    torch.set_num_threads(1)
    meeting = (folder / f"meeting{world}").as_uri()
    dist.init_process_group("gloo", meeting, rank=rank, world_size=world)
    model = runpy.run_path(str(folder / "model.py"))["Model"](seed=0)
    parallel = nn.parallel.DistributedDataParallel(Losses(model))
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    batch = {name: x[rank::world] for name, x in np.load(folder / "batch.npz").items()}
    for _ in range(3):
        objective = 0
        for loss in parallel(**batch).values():
            count = loss.count.clone()
            dist.all_reduce(count)
            objective += world * loss.total / count
        optimizer.zero_grad()
        objective.backward()
        optimizer.step()
    model.save_weights(folder / f"{rank} of {world}.npz")
    dist.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
