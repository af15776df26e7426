dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

network:

  y: {class: lstm, from: x, out_dim: 2, cell_dim: hidden, direction: -1, peepholes: true,
    cell_clip: 0.4, hidden_clip: 0.1, cell_zoneout: 0.3, hidden_zoneout: 0.2,
    zoneout_result: false, recurrent_dropout: 0.6, candidate_dropout: 0.7}
  z: {class: lstm, from: x, out_dim: hidden, nonlinearity: sigmoid, bias: false,
    hidden_norm: true, epsilon: 0.01, hidden_zoneout: 0.25}
  dropped: {class: lstm, from: x, out_dim: 2, recurrent_weight_dropout: 0.5}

outputs: [y, z, dropped]
