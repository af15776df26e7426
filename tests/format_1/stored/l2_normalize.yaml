dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, heads, vocab], dtype: float32}

network:

  features: l2_normalize(x)
  of_heads: l2_normalize(x, axis=heads)
  frames: l2_normalize(x + 1, axis=time)
  bounded: l2_normalize(x, epsilon=2.3)
  zero: l2_normalize(0 * x)
  counts: l2_normalize(x > 0, axis=time)

outputs: [features, of_heads, frames, bounded, zero, counts]
