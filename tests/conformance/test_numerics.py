"""Every entry computes its reference, whatever the batch, the padding and the mode."""

import numpy as np
import pytest

from tests.conformance import harness
from tests.conformance.entry import all_entries

each_entry = pytest.mark.parametrize("entry", all_entries(), ids=lambda e: e.name)


# One test for all checks, so that parallel workers do not each trace the same model.
@each_entry
def test_entry_conforms(entry):
    subject = harness.Subject(entry)
    harness.check_weights_are_all_used(subject)
    harness.check_static_sizes(subject)
    harness.check_floats_stay_on_a_gpu(subject)
    check(subject, "graph", "eager")


@pytest.mark.parametrize(
    "entry", [e for e in all_entries() if e.in_torch], ids=lambda e: e.name
)
def test_entry_conforms_in_torch(entry):
    check(harness.Subject(entry), "torch")


def check(subject, mode, *other_modes):
    batches, rows = subject.batches, subject.batches.rows
    alone = [subject.run(mode, batches.arguments([row])) for row in rows]
    for number, (row, result) in enumerate(zip(rows, alone, strict=True)):
        harness.check_outputs(subject, result, [row], f"row {number} alone")
        if subject.entry.differentiable:
            harness.check_gradients_equal_slopes(subject, result, row)

    # NaN shows a leak through a product with zero, 1e9 one through a comparison.
    runs = [(each, np.nan) for each in (*other_modes, mode)] + [(mode, 1e9)]
    for each, fill in runs:
        result = subject.run(each, batches.arguments(rows, spare=2, fill=fill))
        what = f"{each}, padded with {fill}"
        harness.check_outputs(subject, result, rows, what)
        harness.check_gradients_equal_alone(subject, result, alone, what)

    harness.check_empty_batches(subject, mode)


def for_xla(entry):
    """These two take as long as twenty others, and their class has a third entry."""
    is_in_ci = entry.name not in ("lstm_norms", "lstm_variants")
    return pytest.param(entry, id=entry.name, marks=[pytest.mark.each_class] * is_in_ci)


@pytest.mark.slow
@pytest.mark.parametrize("entry", list(map(for_xla, all_entries())))
def test_entry_conforms_under_xla(entry):
    subject = harness.Subject(entry)
    batches, rows = subject.batches, subject.batches.rows
    alone = [subject.run("eager", batches.arguments([row])) for row in rows]
    result = subject.run("xla", batches.arguments(rows, spare=2))
    harness.check_outputs(subject, result, rows, "xla")
    harness.check_gradients_equal_alone(subject, result, alone, "xla")


@pytest.mark.slow  # XLA compiles once more for each shape
@pytest.mark.parametrize("mode", ["eager", "xla"])
@each_entry
def test_empty_batches_in_the_other_modes(entry, mode):
    harness.check_empty_batches(harness.Subject(entry), mode)
