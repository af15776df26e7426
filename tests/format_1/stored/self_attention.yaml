dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, hidden], dtype: float32}

network:

  plain: {class: self_attention, from: x, heads: heads}
  bare:
    {class: self_attention, from: x, heads: 4, kv_heads: 2, head_dim: 3,
     causal: true, bias: false, output_projection: false}
  gapped:
    {class: self_attention, from: x, heads: 1, out_dim: 3, key_bias: false,
     mask: key // 2 < query // 2 and not abs(query - key) == 3}

outputs: [plain, bare, gapped]
