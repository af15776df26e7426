dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

network:

  dai:
    {class: self_attention, from: x, heads: 4, kv_heads: 2, head_dim: 2,
     position: relative}
  shaw:
    {class: self_attention, from: x, heads: 3, position: clipped,
     max_distance: 2}
  su:
    {class: self_attention, from: x, heads: 2, head_dim: 4, position: rotary,
     rotary_base: 50}

outputs: [dai, shaw, su]
