dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
  rows: 3
  columns: 3
inputs:
  x: {shape: [batch, time, heads, feature], dtype: float32}
  y: {shape: [batch, other], dtype: float32}
  grid: {shape: [batch, rows, columns], dtype: float32}

network:

  wide: expand(y, dim=hidden)
  long: expand(y, dim=time)
  one: expand(y, dim=1)
  ones: expand(one, dim=1)
  same: squeeze(squeeze(ones, axis=dim_of(ones)))
  flat: merge_dims(x, axes=[feature, heads])
  frames: merge_dims(x, axes=[time, feature])
  back: x + split_dims(frames, axis=time, dims=[time, feature])
  parts: split_dims(flat, dims=[-1, heads])
  chunks: split_dims(x + 1, axis=time, dims=[-1, 2])
  shifted: grid + copy_dim(sum(grid), to=columns)
  twin: copy_dim(x, axis=heads)

outputs: [wide, long, same, flat, frames, back, parts, chunks, shifted, twin]
