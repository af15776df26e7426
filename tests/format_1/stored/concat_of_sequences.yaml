dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}
  y: {shape: [batch, feature, other], dtype: float32}
  mark: {shape: [batch, heads, feature], dtype: float32}

network:

  two: concat(x + 1, y, axis=[time, other])
  four: concat(mark, x, y + 1, mark, axis=[heads, time, other, heads])
  started: concat(mark, x, axis=[heads, time])

outputs: [two, four, started]
