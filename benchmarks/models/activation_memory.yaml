include: netgen:conformer
params: {conformer_variant: false, attention_variant: none}
dims: {time: dynamic, model: 256}
inputs:
  x: {shape: [batch, time, model]}
network:
  conformer: {class: conformer_block, from: x, heads: 4, repeat: 12, recompute: conformer_variant}
  attention: {class: self_attention, from: x, heads: 4, position: attention_variant}
outputs: [conformer, attention]
