dims: {time: dynamic, feature: 3, other: 3}
inputs: {x: {shape: [batch, time, feature]}}
network: {y: x}
outputs: [y, y, y + 1, z]
