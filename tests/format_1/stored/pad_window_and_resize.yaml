dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}
  y: {shape: [batch, other], dtype: float32}
  labels: {shape: [batch, time], sparse: vocab}

network:

  around: pad(x + 1, padding=[1, 2], value=-3)
  ended: pad(labels, padding=[0, 1], value=5)
  wider: pad(x, axis=feature, padding=2)
  flags: pad(labels > 2, padding=[0, 1], value=true)
  context: window(x + 1, size=hidden, padding=same)
  strided: window(x, size=2, stride=3)
  pairs: window(x, size=2, axis=feature, padding=causal)
  fitted: resize(x + 1, to=other)
  fixed: resize(y + 1, to=heads)
  unrolled: resize(constant([1, 2, 3]), axis=3, to=time)

outputs: [around, ended, wider, flags, context, strided, pairs, fitted, fixed, unrolled]
