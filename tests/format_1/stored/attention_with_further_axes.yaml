dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, heads, hidden], dtype: float32}

network:

  across: {class: self_attention, from: x, heads: 1, axis: heads}
  cross: {class: cross_attention, from: x, memory: x, heads: 2, axis: time}

outputs: [across, cross]
