"""With RETURNN's checkpoint, an imported net dict computes what RETURNN does."""

import pytest

from tests.helpers import nets
from tests.returnn.importer.branch_cases import SEARCH_ONLY
from tests.returnn.importer.cases import CASES, QUICK
from tests.returnn.importer.comparison import check_recorded, check_search, record

pytest.importorskip("tensorflow")
CASES_PER_PROCESS = 4


@pytest.fixture(scope="module")
def references(request, tmp_path_factory):
    """RETURNN's half of all the selected cases, which share its slow start."""
    root = tmp_path_factory.mktemp("returnn")
    items = [x for x in request.session.items if "references" in x.fixturenames]
    record(root, sorted({x.callspec.params["name"] for x in items}))
    return root


@pytest.mark.parametrize(
    "name",
    [x if x in QUICK else pytest.param(x, marks=pytest.mark.slow) for x in CASES],
)
def test_results_equal_returnn(name, references):
    check_recorded(references / name)


@pytest.mark.slow
@pytest.mark.parametrize("name", SEARCH_ONLY)
def test_search_equals_returnn(name, references):
    check_search(references / name)


@pytest.mark.net
@pytest.mark.parametrize("number", range(nets.examples(1)))
def test_random_net_dicts(number, tmp_path):
    first = number * CASES_PER_PROCESS
    names = [str(x) for x in range(first, first + CASES_PER_PROCESS)]
    record(tmp_path, names)
    for name in names:
        check_recorded(tmp_path / name)
