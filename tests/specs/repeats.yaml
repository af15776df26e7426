dims: {time: dynamic, feature: 3, model: 4}
inputs:
  x: {shape: [batch, time, feature]}
  bias: {shape: [batch, model]}
modules:
  block:
    inputs: [x, offset]
    network:
      norm: {class: linear, from: x, out_dim: model}
      output: tanh(norm + offset)
  halve:
    inputs: [x]
    network:
      mixed: {class: linear, from: x, out_dim: model}
      output: pool(mixed, mode=max, size=2, padding=same)
  stage:
    inputs: [x, offset]
    network:
      output: {class: block, from: [x, offset], repeat: 2}
network:
  encoder: {class: block, from: [x, 2 * bias], repeat: 5}
  single: {class: block, from: [x, bias], repeat: 1}
  tied: {class: block, from: [single, bias], repeat: 3, shared: true}
  plain: {class: linear, from: x, out_dim: 2, activation: tanh, repeat: 3}
  squashed: {class: sigmoid, from: x, repeat: 2}
  pyramid: {class: halve, from: x, repeat: 3}
  pools: {class: pool, from: x, mode: max, size: 2, padding: same, repeat: 2}
  stages: {class: stage, from: [x, bias], repeat: 2}
outputs:
  encoder: encoder
  third: encoder.3
  norm: encoder.3.norm
  tied: tied
  plain: plain
  squashed: squashed + squashed.0
  pyramid: pyramid
  middle: pyramid.1
  pools: pools
  stages: stages
  inner: stages.0.output.0.norm
