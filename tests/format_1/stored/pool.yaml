dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

network:

  valid: pool(x, mode=max, size=2)
  same: pool(x, mode=max, size=4, stride=3, padding=same)
  halved: pool(x + 1, mode=average, size=3, stride=2, padding=same)
  causal: pool(x, mode=average, size=3, stride=1, padding=causal)
  wide: {class: pool, from: x, mode: max, size: 2, padding: [3, 2]}

outputs: [valid, same, halved, causal, wide]
