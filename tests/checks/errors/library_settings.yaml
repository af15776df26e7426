include: [netgen:conformer, netgen:vgg]
dims: {time: dynamic, model: 8}
inputs:
  x: {shape: [batch, time, model]}
network:
  a: {class: conformer_block, from: x, heads: 2, dropout: 1.5}
  b: {class: conformer_block, from: x, heads: 3}
  c: {class: conformer_block, from: x, conv_norm: group_norm}
  d: {class: conformer_block, from: x, position: rotery}
  output: a + b + c + d
