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

  rms:
    {class: self_attention, from: x, heads: 2, kv_heads: 1, value_dim: 3,
     scale: 0.3, qk_norm: rms_norm, qk_norm_epsilon: 0.1, causal: true}
  layer:
    {class: cross_attention, from: x, memory: m, heads: 1, value_dim: 5,
     output_projection: false, qk_norm: layer_norm, qk_norm_epsilon: 0.2}

outputs: [rms, layer]
