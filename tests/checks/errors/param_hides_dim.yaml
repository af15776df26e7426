params: {rate: 0.1}
dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
modules:
  block:
    inputs: [x]
    params: {feature: 4}
    dims: {rate: 2, steps: dynamic}
    network: {output: x}
network:
  output: {class: block, from: x}
