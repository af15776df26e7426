description: >
  Labels each symbol of the 12AX task twice: from the encoder alone, and with the labels
  so far. Search combines the two.
params: {frame_scale: 0.3}
dims: {time: dynamic, symbols: 9, hidden: 16, labels: 2}
inputs:
  data: {shape: [batch, time, symbols]}
  classes: {shape: [batch, time], sparse: labels}
network:
  encoder: {class: lstm, from: data, out_dim: hidden}
  frames: {class: linear, from: "dropout(encoder, rate=0.1)", out_dim: labels}
  decoder:
    class: rec
    axis: time
    network:
      embed: {class: embedding, from: prev:output, out_dim: hidden}
      logits: {class: linear, from: [embed, rec_unstack(encoder)], out_dim: labels}
      output:
        class: choice
        from: log_softmax(logits) + frame_scale * log_softmax(rec_unstack(frames))
        target: classes
outputs:
  log_probs: log_softmax(frames)
losses:
  ce: {class: cross_entropy, from: decoder.logits, target: classes}
  frame_ce: {class: cross_entropy, from: frames, target: classes, scale: 0.5}
