dims: {time: dynamic, label_time: dynamic, mel: 4, vocab: 5}
inputs:
  x: {shape: [batch, time, mel]}
  labels: {shape: [batch, label_time], sparse: vocab}
network:
  counted:
    class: rec
    axis: time
    network:
      frame: rec_unstack(x)
      h: {class: lstm, from: frame, out_dim: mel, initial: 1.0}
      output:
        class: if_else
        cond: reduce_sum(frame, axis=mel) > 0
        then: {output: prev:output + h}
        else: {output: prev:base:output}
  unread:
    class: rec
    axis: time
    network:
      hidden: {class: linear, from: x, out_dim: mel}
      output: reduce_sum(hidden, axis=time) + prev:output
  output: {class: linear, from: counted + unread, out_dim: vocab}
losses:
  ctc: {class: ctc, from: output, target: labels}
