dims:
  time: dynamic
  other: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}
  labels: {shape: [batch, other], sparse: feature}

network:

  loop:
    class: rec
    axis: other
    network:
      wishes: constant(0, shape=[feature]) + range(feature)
      scores:
        class: ctc_prefix_score
        from: log_softmax(x)
        label: prev:output
        blank: 0
        end_label: 0
        candidates: 1.0 * wishes
        top: 2
      output: rec_unstack(labels)
      first: exp(scores) * (step_index() == 0)
  first: reduce_sum(loop.first, axis=other)

outputs: [first]
