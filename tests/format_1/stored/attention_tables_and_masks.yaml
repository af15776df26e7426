dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, hidden], dtype: float32}
  chunk: {shape: [batch], dtype: int32}

network:

  table: {class: variable, shape: [8, heads]}
  t5:
    {class: self_attention, from: x, heads: 2, scale: 1, position: buckets,
     table: table, max_bucket_distance: 4}
  per_head:
    {class: self_attention, from: x, heads: 2, position: learned,
     max_distance: 1, mask: key // chunk <= query // chunk}
  partly:
    {class: self_attention, from: x, heads: 1, head_dim: 5, position: rotary,
     rotary_dim: 4, rotary_layout: interleaved, rotary_base: 9}

outputs: [t5, per_head, partly]
