"""The real RETURNN computes what our own model does: values, lengths, losses, the
gradients of the weights, and the hypotheses of a search."""

import black
import pytest

from tests.conformance.entry import all_entries, all_loss_entries
from tests.lowering.loops.scenarios import SCENARIOS
from tests.returnn.target import entries, goldens
from tests.returnn.target.cases import CASES, IN_TRAINING
from tests.returnn.target.comparison import run_in_returnn

OF_EACH_CLASS = [*all_entries(), *all_loss_entries()]
ENTRIES = [*OF_EACH_CLASS, *SCENARIOS, *CASES]
# What docs/returnn-target.md lists as different.
SKIPPED = {
    "ctc": (":count",),
    "search with length normalization": (":scores",),
}
GROUPS = {
    "entries": (ENTRIES, {}),
    "unoptimized": ([*SCENARIOS, *CASES], {"optimize": False}),
    "training": (IN_TRAINING, {"training": True}),
}


def test_a_transformer_without_native_ops(tmp_path):
    comparison = goldens.comparison_of("transformer", tmp_path / "job", num_layers=1)
    run_in_returnn([comparison])
    assert {"logits", "ce:total", "decoder:best"} <= comparison.check().keys()


@pytest.fixture(scope="module")
def small_goldens(tmp_path_factory):
    folder = tmp_path_factory.mktemp("goldens")
    comparisons = {n: goldens.comparison_of(n, folder / n) for n in goldens.SMALL}
    run_in_returnn(comparisons.values())
    return comparisons


@pytest.mark.slow
@pytest.mark.parametrize("name", goldens.SMALL)
def test_golden(small_goldens, name):
    assert small_goldens[name].check()


@pytest.fixture(scope="module")
def compared(request, tmp_path_factory):
    """The comparisons of a group, which runs when it is first asked for.

    Only the members that `-k` has selected run, since a whole group takes minutes.
    """
    done = {}
    selected = {
        (item.callspec.params["group"], item.callspec.params["index"])
        for item in request.session.items
        if "compared" in getattr(item, "fixturenames", ())
    }

    def of_group(group):
        if group not in done:
            folder, (members, options) = tmp_path_factory.mktemp(group), GROUPS[group]
            done[group] = {
                index: entries.comparison_of(entry, folder / str(index), **options)
                for index, entry in enumerate(members)
                if (group, index) in selected
            }
            run_in_returnn(filter(None, done[group].values()))
        return done[group]

    return of_group


def marks(entry):
    return [pytest.mark.each_class] if entry in OF_EACH_CLASS else []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("group", "index"),
    [
        pytest.param(group, index, id=f"{group}-{entry.name}", marks=marks(entry))
        for group, (members, _) in GROUPS.items()
        for index, entry in enumerate(members)
    ],
)
def test_each_result_is_the_same_or_is_refused(compared, group, index):
    entry, comparison = GROUPS[group][0][index], compared(group)[index]
    refusals = entries.refusals(entry)
    assert not refusals or entry not in (*CASES, *IN_TRAINING)
    for diagnostic in (d for found in refusals.values() for d in found):
        assert diagnostic.message.startswith("the RETURNN target has no ")
    if comparison is not None:
        assert comparison.check(SKIPPED.get(entry.name, ()))
        source = (comparison.folder / "config.py").read_text(encoding="utf-8")
        assert black.format_str(source, mode=black.Mode()) == source
