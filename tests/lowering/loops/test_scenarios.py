"""Loops of every form equal their references, with the optimiser and without."""

import black
import pytest

from tests.conformance import harness
from tests.helpers.models import load_text
from tests.lowering.loops.checks import check_batch, subject_for
from tests.lowering.loops.scenarios import SCENARIOS

each_scenario = pytest.mark.parametrize("entry", SCENARIOS, ids=lambda e: e.name)
each_form = pytest.mark.parametrize("optimize", [True, False], ids=["fast", "plain"])


@each_form
@each_scenario
def test_eagerly(entry, optimize):
    subject = subject_for(entry, optimize)
    for mode in ("eager", "torch"):
        check_batch(subject, mode)
        harness.check_empty_batches(subject, mode)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["graph", "xla"])
@each_form
@each_scenario
def test_compiled(entry, optimize, mode):
    subject = subject_for(entry, optimize)
    check_batch(subject, mode)
    harness.check_empty_batches(subject, mode)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["tensorflow", "torch"])
@each_form
@each_scenario
def test_black_leaves_the_code_unchanged(entry, optimize, target):
    source = load_text(entry.spec).render(target, optimize=optimize)
    assert black.format_str(source, mode=black.Mode()) == source
