include: netgen:conformer
params: {conformer_variant: false, attention_variant: none}
dims: {time: dynamic, model: 256}
inputs:
  x: {shape: [batch, time, model]}
network:
  conformer: {class: conformer_block, from: x, heads: 4, repeat: 12, recompute: conformer_variant}
  attention: {class: self_attention, from: x, heads: 4, position: attention_variant}
  clipped: {class: self_attention, from: x, heads: 4, position: clipped}
  band: {class: self_attention, from: x, heads: 4, position: relative, mask: abs(key - query) <= 64}
  pool: pool(x, mode=max, size=400, stride=160)
  window: window(x, size=400, stride=160)
outputs: [conformer, attention, clipped, band, pool, window]
