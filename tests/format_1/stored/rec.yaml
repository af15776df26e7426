dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}
  y: {shape: [batch, other, feature], dtype: float32}

network:

  loop:
    class: rec
    axis: time
    direction: 1
    network:
      x_t: {class: rec_unstack, from: x, axis: time}
      y_t: {class: rec_unstack, from: y, axis: other, fill: 2}
      output: 0.5 * prev:output + x_t * y_t + step_index()
  until:
    class: rec
    end: step_index() == 2
    max_steps: length(x)
    network:
      output: prev:output + reduce_sum(x, axis=time)

outputs: [loop, until]
