dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
network:
  h0: {class: linear, from: x, out_dim: hiden}
  h1: h0 + h0
  h2: h1 + h0
  h3: h2 + h0
  h4: h3 + h0
  h5: h4 + h0
  h6: h5 + h0
  h7: h6 + h0
  h8: h7 + h0
  h9: h8 + h0
  h10: h9 + h0
  h11: h10 + h0
  h12: h11 + h0
  h13: h12 + h0
  h14: h13 + h0
  h15: h14 + h0
  h16: h15 + h0
  h17: h16 + h0
  h18: h17 + h0
  h19: h18 + h0
  output: softmax(h19)
