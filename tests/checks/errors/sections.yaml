params: [1]
dims: {2d: 4}
modules:
  empty: {inputs: [x]}
  twice: {inputs: [x, x], network: {output: x}}
network: {class: linear, from: x}
