dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, heads, feature], dtype: float32}

network:

  p: softmax(x)
  p_heads: softmax(x, axis=heads)
  p_time: softmax(x + 200, axis=time)
  log_p: log_softmax(x)
  log_p_time: log_softmax(x, axis=time)

outputs: [p, p_heads, p_time, log_p, log_p_time]
