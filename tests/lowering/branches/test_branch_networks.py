"""Branches hold any network, and a row's result is what it would be alone."""

import numpy as np
import pytest

from tests.conformance import harness
from tests.lowering.branches.branch_cases import WITH_STATE, WITHOUT_STATE

CASES = WITHOUT_STATE + WITH_STATE
MIXED, ALL, NONE = [True, True, False, False], [True] * 4, [False] * 4


def with_condition(rows, mask):
    """The rows with this condition, or in a loop with it at their first step."""
    changed = []
    for row, holds in zip(rows, mask, strict=True):
        if "runs" in row:
            pattern = (
                [holds, True, False, True, False] if mask is MIXED else [holds] * 5
            )
            row = row | {"runs": np.array(pattern[: len(row["x"])], bool)}
        changed.append(row | {"chosen": np.array(holds)} if "chosen" in row else row)
    return changed


def check(subject, mode, masks):
    batches = subject.batches
    for mask in masks:
        rows, what = with_condition(batches.rows, mask), f"{mode}, {mask}"
        eager = "torch" if mode == "torch" else "eager"
        alone = [subject.run(eager, batches.arguments([row])) for row in rows]
        result = subject.run(mode, batches.arguments(rows, spare=1))
        harness.check_outputs(subject, result, rows, what)
        harness.check_gradients_equal_alone(subject, result, alone, what)
        for row, single in zip(rows, alone, strict=True):
            harness.check_gradients_equal_slopes(subject, single, row)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_equals_numpy_eagerly(case):
    subject = harness.Subject(case)
    check(subject, "eager", [MIXED])
    harness.check_empty_batches(subject, "eager")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_equals_numpy_with_rows_in_place_and_without_the_optimiser(case):
    check(harness.Subject(case, xla=True, optimize=False), "eager", [MIXED])


@pytest.mark.parametrize("optimize", [True, False], ids=["fast", "plain"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_equals_numpy_in_torch(case, optimize):
    subject = harness.Subject(case, optimize=optimize)
    check(subject, "torch", [MIXED, ALL, NONE] if len(case.inputs) > 1 else [MIXED])
    harness.check_empty_batches(subject, "torch")


def compiled_runs():
    """Those that always run fail with rows of dynamic shape, or sparse gradients."""
    always = {("cond_in_a_loop", "xla"), ("nested", "graph")}
    for case in CASES:
        for mode in ("graph", "xla"):
            marks = () if (case.name, mode) in always else pytest.mark.slow
            yield pytest.param(case, mode, marks=marks, id=f"{case.name}-{mode}")


@pytest.mark.parametrize("case, mode", list(compiled_runs()))
def test_equals_numpy_when_compiled(case, mode):
    subject = harness.Subject(case)
    check(subject, mode, [MIXED, ALL, NONE] if len(case.inputs) > 1 else [MIXED])
    if mode == "graph":
        harness.check_static_sizes(subject)
        harness.check_empty_batches(subject, mode)
