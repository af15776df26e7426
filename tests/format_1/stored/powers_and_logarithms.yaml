dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

network:
  exp_x: exp(x)
  log_x: log(x)
  log1p_x: log1p(x)
  sqrt_x: sqrt(x)
  rsqrt_x: rsqrt(x)
  square_x: square(x)
outputs: [exp_x, log_x, log1p_x, sqrt_x, rsqrt_x, square_x]
