dims:
  time: dynamic
  heads: 2
  wide: 7
inputs:
  x: {shape: [batch, time, heads, wide], dtype: float32}

network:

  plain: x * positional_encoding(x)
  halves: positional_encoding(x, layout=concatenated)
  across: positional_encoding(x, axis=heads, base=20, offset=-1)
  learned: {class: positional_embedding, from: x, max_length: 5, offset: 1}

outputs: [plain, halves, across, learned]
