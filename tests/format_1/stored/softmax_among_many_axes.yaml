dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, other, heads, feature, hidden], dtype: float32}

network:

  p: softmax(x)
  p_heads: softmax(x, axis=heads)
  p_other: softmax(x, axis=other)
  log_p: log_softmax(x)

outputs: [p, p_heads, p_other, log_p]
