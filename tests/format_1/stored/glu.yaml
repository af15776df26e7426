dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, hidden, vocab], dtype: float32}

network:
  plain: glu(x)
  inner: glu(x, axis=hidden)
  triples: maxout(x, pieces=3)
  pairs: maxout(x, axis=hidden)
  by_swish: glu(x, gate=swish)
  by_gelu: glu(x, gate=gelu)
  by_gelu_tanh: glu(x, gate=gelu_tanh)
  by_relu: glu(x, gate=relu)
  by_tanh: glu(x, gate=tanh)
  by_identity: glu(x, gate=identity)
outputs: [plain, inner, triples, pairs, by_swish, by_gelu, by_gelu_tanh, by_relu, by_tanh, by_identity]
