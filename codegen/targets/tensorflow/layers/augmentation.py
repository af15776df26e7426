"""Data augmentation."""

from __future__ import annotations

from codegen.dims import BEAM
from codegen.targets.python.code import call
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value


@lowers("spec_augment")
def spec_augment(op: Op) -> Value:
    x, time, feature = op.x, op.options["axis"], op.options["feature_axis"]
    settings = op.changed(
        *("time_masks", "frames_per_time_mask", "max_time_width"),
        *("feature_masks", "max_feature_width", "value"),
    )
    block = op.block("SpecAugment", op.stream(), **settings)
    if BEAM in x.dims:  # search never trains
        return x
    batch, *others = x.without(time, feature)
    x = x.transposed((batch, time, *others, feature))
    if time.is_dynamic:
        lens = str(op.lens(time))
    else:
        lens = call("tf.fill", op.shape([batch]), op.size(time))
    return x.then(call(block, x, lens, op.training, strength=op.tensor("strength")))
