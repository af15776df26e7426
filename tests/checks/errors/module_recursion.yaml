dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
modules:
  a: {inputs: [x], network: {left: {class: b, from: x}, output: {class: b, from: left}}}
  b: {inputs: [x], network: {left: {class: a, from: x}, output: {class: a, from: left}}}
network:
  output: {class: a, from: x}
