include: [netgen:conformer, netgen:transducer]
params: {conformer_variant: false, attention_variant: none}
dims: {time: dynamic, label_time: dynamic, model: 256, vocab: 3999}
inputs:
  x: {shape: [batch, time, model]}
  labels: {shape: [batch, label_time], sparse: vocab}
network:
  conformer: {class: conformer_block, from: x, heads: 4, repeat: 12, recompute: conformer_variant}
  attention: {class: self_attention, from: x, heads: 4, position: attention_variant}
  clipped: {class: self_attention, from: x, heads: 4, position: clipped}
  band: {class: self_attention, from: x, heads: 4, position: relative, mask: abs(key - query) <= 64}
  pool: pool(x, mode=max, size=400, stride=160)
  window: window(x, size=400, stride=160)
  predicted: {class: embedding, from: "pad(labels, padding=[1, 0])", out_dim: model}
  logits: {class: transducer_joint, from: [x, predicted], joint_dim: model, vocab: vocab + 1}
losses:
  joint: {class: transducer, from: logits, target: labels}
outputs: [conformer, attention, clipped, band, pool, window]
