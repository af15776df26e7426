dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}
  image: {shape: [batch, time, hidden, heads], dtype: float32}

network:

  plain: {class: transposed_conv, from: x + 1, out_dim: 2, size: 2,
          activation: tanh}
  same: {class: transposed_conv, from: x + 1, out_dim: 5, size: 5, stride: 2,
         padding: same, bias: false}
  both: {class: transposed_conv, from: image, out_dim: 3, size: [3, 2],
         stride: [2, 3], axes: [time, hidden], padding: [valid, [1, 2]]}
  causal: {class: transposed_conv, from: x, out_dim: 2, size: 3, stride: 1,
           padding: causal}

outputs: [plain, same, both, causal]
