"""SpecAugment outside training. Its masks have tests of their own."""

from tests.conformance.entry import Entry, Input

CHANGES = {
    "time_masks": "3",
    "frames_per_time_mask": "25",
    "max_time_width": "5",
    "feature_masks": "[0, 1]",
    "max_feature_width": "2",
    "strength": "0.5",
    "value": "-1",
    "axis": "heads",
    "feature_axis": "heads",
}

ENTRIES = [
    Entry(
        "spec_augment",
        inputs={"x": Input("batch, time, heads, vocab")},
        network="y: spec_augment(x)",
        expected={"y": lambda x: x},
        edits={name: ("(x)", f"(x, {name}={to})") for name, to in CHANGES.items()},
    )
]
