dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

network:

  a: {class: lstm, from: x, out_dim: 4, gate_norm: separate, cell_norm: output, epsilon: 0.1}
  b: {class: lstm, from: x, out_dim: 4, gate_norm: joint, cell_norm: state, epsilon: 0.1}
  c: {class: lstm, from: x, out_dim: 4, gate_norm: per_gate, cell_norm: both, epsilon: 0.1}

outputs: [a, b, c]
