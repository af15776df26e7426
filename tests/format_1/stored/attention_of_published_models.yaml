dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

network:

  y:
    {class: self_attention, from: x, heads: 1, head_dim: 4, output_bias: false,
     position: rotary, rotary_factors: [1, 4]}
  empty:
    {class: cross_attention, from: x, memory: 0 * x, heads: 1, bias: false,
     output_bias: true}

outputs: [y, empty]
