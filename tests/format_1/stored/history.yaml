dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

network:

  loop:
    class: rec
    axis: time
    network:
      frame: rec_unstack(x)
      output: tanh(frame + reduce_mean(history(prev:output), axis=time) + peak)
      peak: reduce_max(history(frame), axis=loop.so_far)
  back:
    class: rec
    axis: time
    direction: -1
    network:
      seen: history(rec_unstack(x))
      output: last(seen) * length(seen)

outputs: [loop, back]
