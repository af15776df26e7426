description: A bidirectional LSTM that tags each frame.

dims:
  time: dynamic
  features: 8
  hidden: 16
  tags: 2  # the workflow sets this

inputs:
  data: {shape: [batch, time, features]}

network:
  fw: {class: lstm, from: data, out_dim: hidden}
  bw: {class: lstm, from: data, out_dim: hidden, direction: -1}
  logits: {class: linear, from: [fw, bw], out_dim: tags}

outputs: [logits]
