dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, vocab], dtype: float32}
  labels: {shape: [batch, other], sparse: vocab}

network:

  first:
    class: rec
    axis: other
    search_outputs: [lm]
    network:
      lm: {class: embedding, from: prev:output, out_dim: vocab}
      output:
        class: choice
        from: x + lm
        target: labels
        topology: transducer
        max_labels_per_frame: 2
        blank: 0
        label_score: 0.5 * lm
        merge: max
        first_frames: true
  aligned:
    class: rec
    axis: other
    network:
      output: {class: choice, from: x, target: labels, topology: ctc, blank: 1}
  draft: best_hypothesis(first, target=labels)
  drawn:
    class: rec
    axis: other
    network:
      counts: reduce_sum(one_hot(draft), axis=draft.labels)
      output: {class: choice, from: counts, target: labels, sample: true}
  lm: first.lm

outputs: [first, aligned, draft, lm]
