"""No class lets a dim's name, or the fact that it has one, into the hash."""

import dataclasses
import re

import pytest

from codegen import SpecError
from tests.conformance.entry import all_entries, all_loss_entries
from tests.helpers.models import load_text

ENTRIES = all_entries() + all_loss_entries()


def text_of(spec):
    return load_text(spec)._canonical.text


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda e: e.name)
def test_dims_renamed_or_inlined(entry):
    original = text_of(entry.spec)
    assert text_of(re.sub(r"\btime\b", "a_time", entry.spec)) == original
    # A param stands for its bare number wherever the dim stood.
    params = dict(entry.static_dims)
    spec = dataclasses.replace(entry, static_dims={}).spec
    try:
        inlined = text_of(f"params: {params}\n{spec}")
    except SpecError:
        pytest.skip("this entry needs the names of its static dims")
    assert inlined == original
