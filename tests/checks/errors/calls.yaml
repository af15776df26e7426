dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
network:
  a: rleu(x)
  b: linear(x, out_dim=3)
  c: dropout(x, 0.1)
  d: dropout(x, rat=0.1)
  e: softmax(x, time)
  f: dim_of(x)
  output: x + "text"
