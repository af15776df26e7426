"""Data augmentation."""

from __future__ import annotations

from codegen.dims import BEAM
from codegen.lowering.op import Code, Op, lowers
from codegen.pycode.build import call

_SETTINGS = """time_masks frames_per_time_mask max_time_width
    feature_masks max_feature_width value"""


@lowers("spec_augment", options=f"{_SETTINGS} strength axis feature_axis")
def spec_augment(op: Op) -> Code:
    x, time, feature = op.x, op.options["axis"], op.options["feature_axis"]
    block = op.block("SpecAugment", op.stream(), **op.changed(*_SETTINGS.split()))
    if BEAM in x.dims:  # search never trains
        return x
    batch, *others = x.without(time, feature)
    x = x.transposed((batch, time, *others, feature))
    lens = op.all_lens(time, batch)
    return x.then(call(block, x, lens, op.training, strength=op.tensor("strength")))
