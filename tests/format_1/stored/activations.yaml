dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

network:
  relu_x: relu(x)
  relu6_x: relu6(x)
  leaky_relu_x: leaky_relu(x)
  gelu_x: gelu(x)
  gelu_tanh_x: gelu_tanh(x)
  swish_x: swish(x)
  silu_x: silu(x)
  mish_x: mish(x)
  elu_x: elu(x)
  selu_x: selu(x)
  softplus_x: softplus(x)
  softsign_x: softsign(x)
  sigmoid_x: sigmoid(x)
  log_sigmoid_x: log_sigmoid(x)
  tanh_x: tanh(x)
  abs_x: abs(x)
  sin_x: sin(x)
  cos_x: cos(x)
  identity_x: identity(x)
outputs: [relu_x, relu6_x, leaky_relu_x, gelu_x, gelu_tanh_x, swish_x, silu_x, mish_x, elu_x, selu_x, softplus_x, softsign_x, sigmoid_x, log_sigmoid_x, tanh_x, abs_x, sin_x, cos_x, identity_x]
