description: A bidirectional LSTM that labels every second frame.

dims:
  time: dynamic
  features: 8
  hidden: 16
  labels: 5

inputs:
  data: {shape: [batch, time, features]}

network:
  fw: {class: lstm, from: data, out_dim: hidden}
  bw: {class: lstm, from: data, out_dim: hidden, direction: -1}
  pooled: {class: pool, from: [fw, bw], mode: max, size: 2, padding: same}
  logits: {class: linear, from: pooled, out_dim: labels}
  probs: softmax(logits)

outputs: [probs]
