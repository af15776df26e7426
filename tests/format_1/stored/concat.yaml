dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, heads, feature], dtype: float32}
  y: {shape: [batch, heads, time, feature], dtype: float32}

network:

  wide: concat(x, y, x)
  tall: concat(x, y, axis=heads)

outputs: [wide, tall]
