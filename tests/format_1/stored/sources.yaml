dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, other, feature], dtype: float32}

network:

  lens: length(x, axis=other)
  sizes: size(time) * size(feature) + length(x, axis=feature)
  steps: range(time)
  ramp: x * range(feature) + constant(2)
  filled: constant(7, shape=[time, heads], dtype=int32)
  listed: x * constant([1, 0.5, -2])
  table: {class: variable, shape: [hidden, feature]}
  scale: {class: variable, shape: [], weight_init: 1}
  learned: scale * dot(x, table)

outputs: [lens, sizes, steps, ramp, filled, listed, learned]
