dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, heads, vocab], dtype: float32}

network:

  whole: {class: group_norm, from: x + 1, groups: 2}
  frames: {class: group_norm, from: x, groups: 1, axes: []}

outputs: [whole, frames]
