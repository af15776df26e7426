"""Every class has an entry, and every option of it reaches the hash."""

import pytest

from codegen.layers import CLASSES
from tests.conformance.entry import all_entries, all_loss_entries
from tests.helpers.models import load_text

ENTRIES = all_entries() + all_loss_entries()


def test_every_class_has_an_entry():
    covered = {name for entry in ENTRIES for name in entry.covered_classes}
    assert not CLASSES.keys() - covered, "add entries in tests/conformance/cases/"


def test_every_option_has_an_edit():
    covered = {option for entry in ENTRIES for option in entry.covered_options}
    declared = {f"{name}.{o}" for name, cls in CLASSES.items() for o in cls.options}
    assert not declared - covered, "add these to the `edits` of an entry"


def test_entry_names_are_unique():
    names = [entry.name for entry in ENTRIES]
    assert sorted(names) == sorted(set(names))


@pytest.mark.parametrize("entry", [e for e in ENTRIES if e.edits], ids=lambda e: e.name)
def test_each_edit_changes_the_hash(entry):
    original = load_text(entry.spec).hash
    assert load_text(entry.spec).hash == original
    for option, (old, new) in entry.edits.items():
        assert old in entry.spec, f"the edit of {option} matches nothing"
        assert load_text(entry.spec.replace(old, new, 1)).hash != original, option
