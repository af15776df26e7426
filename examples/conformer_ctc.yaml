description: A Conformer-CTC from 16 kHz audio.
include: [netgen:log_mel, netgen:vgg, netgen:conformer]
initializers: torch
params: {num_layers: 12}
dims: {samples: dynamic, label_time: dynamic, model: 512, vocab: 79}
inputs:
  audio: {shape: [batch, samples]}
  labels: {shape: [batch, label_time], sparse: vocab}
network:
  features: {class: log_mel_frontend, from: audio}
  frontend: {class: vgg_subsampling, from: features, out_dim: model}
  encoder: {class: conformer_block, from: frontend, repeat: num_layers}
  logits: {class: linear, from: encoder, out_dim: vocab + 1}
outputs:
  log_probs: log_softmax(logits)
losses:
  ctc: {class: ctc, from: logits, target: labels}
