"""Random modular networks and random loops compute the same function in RETURNN."""

import itertools
import random

import black
import pytest
from hypothesis import given, settings

from tests.helpers.models import load_text
from tests.helpers.random_networks import Generator
from tests.lowering.loops.random_loops import loops
from tests.returnn.target import entries
from tests.returnn.target.comparison import Comparison, random_batch, run_in_returnn

pytestmark = pytest.mark.slow
COUNT = 10


def check_all(comparisons):
    run_in_returnn(comparisons)
    failures = []
    for comparison in comparisons:
        try:
            comparison.check()
            source = (comparison.folder / "config.py").read_text(encoding="utf-8")
            assert black.format_str(source, mode=black.Mode()) == source, "formatting"
        except AssertionError as error:
            failures.append(f"{comparison.folder}: {str(error)[-400:]}")
    assert not failures, "\n".join(failures)


def test_networks_with_modules_and_awkward_names(tmp_path):
    generators = (Generator(random.Random(seed)) for seed in itertools.count())
    usable = (
        g for g in generators if all(n.isascii() and n[0] != "_" for n in g.inputs)
    )
    comparisons = []
    for index, generator in enumerate(itertools.islice(usable, COUNT)):
        network = load_text(generator.modular())
        batch = random_batch(network, {"time": (9, 4)})
        comparisons.append(Comparison(network, batch, tmp_path / str(index)))
    check_all(comparisons)


def test_loops(tmp_path):
    drawn = []
    settings(max_examples=3 * COUNT)(
        given(loops())(lambda entry: drawn.append(entry))
    )()
    comparisons = [
        entries.comparison_of(entry, tmp_path / str(index))
        for index, entry in enumerate(drawn)
    ]
    accepted = [comparison for comparison in comparisons if comparison]
    assert len(accepted) >= COUNT
    check_all(accepted[:COUNT])
