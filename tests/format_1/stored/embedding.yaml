dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  labels: {shape: [batch, time], sparse: vocab}
  label: {shape: [batch], sparse: vocab}

network:

  many: {class: embedding, from: labels, out_dim: hidden}
  one: {class: embedding, from: label, out_dim: 5}

outputs: [many, one]
