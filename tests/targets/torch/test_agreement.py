"""With one weights file, both frameworks give the same.

`tests/targets/modes` checks that for random specs.
"""

import numpy as np
import pytest
import yaml

from tests.helpers.paths import GOLDEN
from tests.returnn.importer.cases import CASES
from tests.targets.modes.comparison import check_modes, random_batch

SMALL = {"num_layers": 2, "model": 4, "heads": 2, "hidden": 6, "key": 3, "channels": 2}
SMALL |= {"mel": 5, "mfcc": 2, "vocab": 6, "source_vocab": 4, "drop": 0}


def small(path):
    """The text of a golden, with few weights and no dropout."""
    spec = yaml.safe_load(path.read_text(encoding="utf-8"))
    for section in spec.get("params", {}), spec.get("dims", {}):
        section.update({name: SMALL[name] for name in section.keys() & SMALL.keys()})
    return yaml.safe_dump(spec, sort_keys=False)


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("*.yaml")), ids=lambda p: p.stem)
def test_a_golden_gives_the_same_results_gradients_and_statistics(path):
    spec = small(path)
    batch = random_batch(spec, np.random.default_rng(0))
    if "cue_lens" in batch:
        batch["cue_lens"][:] = batch["cue"].shape[1]
    if "counts" in batch:
        batch["counts"] = abs(batch["counts"])
    assert check_modes(
        spec, batch, ["torch"], training="dropout" not in spec or "drop:" in spec
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_an_imported_net_dict_gives_the_same(name, tmp_path):
    case = CASES[name]
    spec = case.imported(tmp_path).text
    batch = random_batch(spec, np.random.default_rng(0))
    assert check_modes(spec, batch, ["torch"], training=case.is_training)


def test_the_slopes_at_kinks_are_the_same():
    names = "relu relu6 leaky_relu elu selu abs".split()
    outputs = [f"{name}(x)" for name in names] + ["clip(x, min=0, max=1)"]
    outputs += [f"{f}({a})" for f in ("min", "max") for a in ("x, 0", "0, x", "x, y")]
    spec = yaml.safe_dump(
        {
            "inputs": {name: {"shape": ["batch"]} for name in "xy"},
            "network": {f"y{i}": f"{i + 1} * {x}" for i, x in enumerate(outputs)},
            "outputs": [f"y{i}" for i in range(len(outputs))],
        }
    )
    x = np.float32([0, 1, 6])
    assert check_modes(spec, {"x": x, "y": x}, ["torch"])
