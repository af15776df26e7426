dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

network:
  sign_x: sign(x)
  floor_x: floor(x)
  ceil_x: ceil(x)
  round_x: round(x)
  stop_gradient_x: stop_gradient(x)
outputs: [sign_x, floor_x, ceil_x, round_x, stop_gradient_x]
