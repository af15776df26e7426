dims: {time: dynamic, mel: 4, hidden: 4}
inputs:
  x: {shape: [batch, time, mel]}
  tokens: {shape: [batch, time], sparse: mel}
network:
  embed: {class: embedding, from: tokens, out_dim: hidden}
  rnn: {class: lstm, from: embed, out_dim: hidden, weights_of: embed}
  output: {class: linear, from: embed, out_dim: mel, weights_of: embed, trainable: false}
