dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, hidden], dtype: float32}
  m: {shape: [batch, other, feature], dtype: float32}

network:

  y: {class: cross_attention, from: x, memory: m, heads: heads}
  single:
    {class: cross_attention, from: last(m), memory: x, heads: 4, kv_heads: 2,
     head_dim: 2, key_bias: false}

outputs: [y, single]
