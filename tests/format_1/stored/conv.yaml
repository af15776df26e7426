dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, hidden], dtype: float32}

network:

  halved: {class: conv, from: x + 1, out_dim: 2, size: 3, stride: 2,
           padding: same, activation: tanh}
  thirds: {class: conv, from: x, out_dim: 5, size: 4, stride: 3, bias: false}
  depthwise: {class: conv, from: x, out_dim: 8, size: 4, stride: 3,
              padding: same, groups: hidden}
  grouped: {class: conv, from: x, out_dim: vocab, size: 3, stride: 2,
            dilation: 2, padding: [3, 0], groups: 2}
  causal: {class: conv, from: x, out_dim: hidden, size: 2, dilation: 3,
           padding: causal, groups: hidden}

outputs: [halved, thirds, depthwise, grouped, causal]
