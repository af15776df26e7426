dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, heads, vocab], dtype: float32}
  flipped: {shape: [batch, feature, time], dtype: float32}

network:

  features: {class: prelu, from: x}
  of_heads: {class: prelu, from: x - 1, axis: heads, weight_init: 0.1}
  before_time: {class: prelu, from: flipped}
  zero: {class: prelu, from: 0 * x}
  whole: {class: prelu, from: "cast(x > 0, dtype=int32) * 3 - 2"}

outputs: [features, of_heads, before_time, zero, whole]
