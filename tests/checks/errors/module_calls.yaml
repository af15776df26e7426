dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
modules:
  block:
    inputs: [v]
    params: {scale: 1}
    dims: {width: null}
    network: {output: v * scale + x}
network:
  a: {class: block, from: [x, x], width: 2}
  b: {class: block, from: x, width: 2, scael: 2}
  c: {class: block, from: x}
  d: {class: block, from: x, width: 0.5}
  e: block(x)
  output: {class: block, from: x, width: 2}
