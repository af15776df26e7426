description: Labels each symbol of the 12AX task.
dims: {time: dynamic, symbols: 9, hidden: 16, labels: 2}
inputs:
  data: {shape: [batch, time, symbols]}
  classes: {shape: [batch, time], sparse: labels}
network:
  lstm: {class: lstm, from: data, out_dim: hidden}
  logits: {class: linear, from: "dropout(lstm, rate=0.1)", out_dim: labels}
outputs:
  log_probs: log_softmax(logits)
losses:
  ce: {class: cross_entropy, from: logits, target: classes}
