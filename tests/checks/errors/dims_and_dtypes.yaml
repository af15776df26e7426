dims: {time: dynamic, steps: dynamic, feature: 5, other: 5}
inputs:
  x: {shape: [batch, time, feature]}
  y: {shape: [batch, time, other]}
  z: {shape: [batch, steps, feature]}
  grid: {shape: [batch, time, steps]}
  labels: {shape: [batch, time], sparse: other}
network:
  equal_sizes: x + y
  outer_product: x + z
  no_such_axis: softmax(x, axis=other)
  by_position: softmax(x, axis=-1)
  over_batch: softmax(x, axis=batch)
  ambiguous: last(grid)
  no_feature: softmax(grid)
  not_bool: x and y
  not_numbers: tanh(labels)
  not_labels: {class: embedding, from: x, out_dim: 2}
  mixed: concat(x, labels, axis=time)
  output: pool(x, mode=max, size=9, axis=feature)
