"""The sample specs that have loops equal their references."""

import pytest

from tests.conformance import harness
from tests.helpers.models import in_mode
from tests.lowering.loops.checks import check_batch, subject_for
from tests.lowering.loops.samples import SAMPLES, TRANSFORMER

each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda s: s.name)


@each_sample
def test_samples_equal_their_references(sample):
    subject = subject_for(sample, optimize=True)
    harness.check_weights_are_all_used(subject)
    harness.check_static_sizes(subject)
    for mode in ("eager", "graph", "torch"):
        check_batch(subject, mode)
    harness.check_empty_batches(subject, "graph")
    rows = subject.batches.rows
    call = in_mode("xla", lambda x: subject.model(**x), [subject.signature], False)
    outputs = call(subject.batches.arguments(rows, spare=2))
    result = harness.Result({k: y.numpy() for k, y in outputs.items()}, {}, {})
    harness.check_outputs(subject, result, rows, "xla")


@pytest.mark.slow
@each_sample
def test_gradients_under_xla(sample):
    check_batch(subject_for(sample, optimize=True), "xla")


@each_sample
@pytest.mark.parametrize(
    "mode",
    [
        "eager",
        "torch",
        *(pytest.param(m, marks=pytest.mark.slow) for m in ("graph", "xla")),
    ],
)
def test_plain_samples_equal_their_references(sample, mode):
    subject = subject_for(sample, optimize=False)
    check_batch(subject, mode)
    harness.check_empty_batches(subject, mode)


@pytest.mark.slow
@each_sample
@pytest.mark.parametrize("mode", ["eager", "xla"])
def test_empty_batches_in_the_other_modes(sample, mode):
    harness.check_empty_batches(subject_for(sample, optimize=True), mode)


def test_the_transformer_needs_no_loop_and_keeps_every_gradient(monkeypatch):
    fast, plain = (subject_for(TRANSFORMER, optimize) for optimize in (True, False))
    arguments = fast.batches.arguments(fast.batches.rows, spare=1)
    expected = plain.run("eager", arguments)
    monkeypatch.delattr("tensorflow.while_loop")
    with pytest.raises(AttributeError, match="while_loop"):
        plain.run("eager", arguments)
    for found, wanted in zip(fast.run("eager", arguments), expected, strict=True):
        assert found.keys() == wanted.keys()
        for name in wanted:
            harness.assert_close(found[name], wanted[name], name)
