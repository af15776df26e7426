dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [time, batch, feature], dtype: float32}

network:

  labels: ctc_greedy_decode(x)
  blank_first: {class: ctc_greedy_decode, from: x, blank: 0}
  embedded: {class: embedding, from: labels, out_dim: hidden}
  count: length(blank_first)

outputs: [labels, blank_first, embedded, count]
