from pathlib import Path

import numpy as np
import pytest

from codegen.commands.main import main
from tests.helpers.models import build


@pytest.fixture
def export(tmp_path, monkeypatch):
    """Exports a spec with random weights, and gives its PyTorch model with those."""
    import torch

    monkeypatch.chdir(tmp_path)

    def run(text, *flags, status=0):
        Path("model.yaml").write_text(text, encoding="utf-8")
        model = build(text, target="torch").Model().eval().requires_grad_(False)
        rng = np.random.default_rng(0)
        for key, x in model.state_dict().items():
            values = torch.tensor(rng.normal(0, 0.5, x.shape))
            x.copy_(values.abs() if key.endswith("running_var") else values)
        model.save_weights("w.npz")
        assert main(["export", "model.yaml", "--weights", "w.npz", *flags]) == status
        return model

    return run
