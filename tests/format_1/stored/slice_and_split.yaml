dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, heads, vocab], dtype: float32}

network:
  tail: slice(x, start=1)
  head: slice(x, stop=3)
  inner: slice(x, start=1, stop=-1, step=2)
  early: slice(x, start=1, stop=4, step=2)
  final: slice(x, start=-2)
  late: slice(x, start=-4, stop=-1, step=2)
  static: slice(x, axis=vocab, start=-5, stop=4, step=2)
  half: split(x, parts=2, index=1)
  rest: split(x, dims=[1, -1, 2], index=1)
  first: split(x, axis=heads, parts=2, index=0)
outputs: [tail, head, inner, early, final, late, static, half, rest, first]
