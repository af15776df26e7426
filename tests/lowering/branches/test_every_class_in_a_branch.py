"""Each conformance entry, inside a branch, gives what it gives on those rows alone."""

import textwrap
from dataclasses import replace

import numpy as np
import pytest

from tests.conformance import harness
from tests.conformance.entry import Input, all_entries

pytestmark = pytest.mark.slow
# A `choice` may not stand in a branch.
ENTRIES = [entry for entry in all_entries() if "choice" not in entry.covered_classes]


def in_a_branch(entry):
    then = textwrap.indent(textwrap.dedent(entry.network), "    ")
    results = "".join(f"\n{name}: true_rows.{name}" for name in entry.expected)
    return replace(
        entry,
        inputs={**entry.inputs, "is_kept": Input("batch", "bool")},
        network=f"true_rows:\n  class: if\n  cond: is_kept\n  then:\n{then}{results}",
    )


@pytest.mark.parametrize("form", ["split", "in_place", "torch"])
@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_class_in_a_branch(entry, form):
    if form == "torch" and not entry.in_torch:
        pytest.skip("it is written for TensorFlow")
    subject = harness.Subject(in_a_branch(entry), xla=form == "in_place")
    mode = "torch" if form == "torch" else "eager"
    subject.weights = {
        path.removeprefix("true_rows.then."): value
        for path, value in subject.weights.items()
    }
    for period in (2, None):
        rows = [
            row | {"is_kept": np.array(bool(period) and index % period == 0)}
            for index, row in enumerate(subject.batches.rows)
        ]
        result = subject.run(mode, subject.batches.arguments(rows, spare=1))
        if period:
            harness.check_outputs(subject, result, rows[::period], "the true rows")
        else:
            assert not any(len(y) for y in result.outputs.values())
        gradients = result.input_gradients | result.weight_gradients
        for name, gradient in gradients.items():
            assert np.isfinite(gradient).all() and (period or not gradient.any()), name
