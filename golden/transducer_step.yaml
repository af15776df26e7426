description: >
  A monotonic transducer, with one choice for each frame: a label, or the blank 0.
  The label network runs only on the rows that have just emitted a label.

dims:
  time: dynamic
  feature: 3
  hidden: 4
  vocab: 5

inputs:
  frames: {shape: [batch, time, feature]}
  alignment: {shape: [batch, time], sparse: vocab}

network:
  encoder: {class: linear, from: frames, out_dim: hidden}
  decoder:
    class: rec
    axis: time
    network:
      history:
        class: if
        cond: prev:label != 0
        then:
          embedded: {class: embedding, from: prev:label, out_dim: hidden}
          output: {class: lstm, from: embedded, out_dim: hidden}
        default: prev:history
      joint: tanh(rec_unstack(encoder) + history)
      logits: {class: linear, from: joint, out_dim: vocab}
      log_probs: log_softmax(logits)
      label: {class: choice, from: log_probs, target: alignment}

outputs:
  log_probs: decoder.log_probs
