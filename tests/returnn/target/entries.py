"""The conformance entries, cut down to the results that the RETURNN target accepts."""

import dataclasses
import textwrap

import numpy as np
import yaml

from codegen import SpecError
from tests.conformance.batches import GARBAGE, Batches
from tests.conformance.entry import LossEntry
from tests.helpers.models import load_text
from tests.returnn.target.comparison import Comparison


def with_results(entry, names):
    changes = {"expected": {name: entry.expected[name] for name in names}}
    if isinstance(entry, LossEntry):
        losses = yaml.safe_load(textwrap.dedent(entry.network))
        changes["network"] = yaml.safe_dump({name: losses[name] for name in names})
    return dataclasses.replace(entry, **changes)


def refusals(entry):
    """For each result that is refused, the diagnostics."""
    found = {}
    for name in entry.expected:
        network = load_text(with_results(entry, [name]).spec)
        try:
            network.render("returnn")
        except SpecError as error:
            found[name] = error.diagnostics
    return found


def comparison_of(entry, folder, **options):
    """None if nothing is left of the entry."""
    refused = refusals(entry)
    kept = [name for name in entry.expected if name not in refused]
    if not kept:
        return None
    batches = Batches(entry)
    # RETURNN's padding is finite, and among labels it is a label.
    batch = {
        name: np.where(x == GARBAGE["i"], 1, x) if x.dtype.kind == "i" else x
        for name, x in batches.arguments(batches.rows, fill=7.0).items()
    }
    return Comparison(
        load_text(with_results(entry, kept).spec), batch, folder, **options
    )
