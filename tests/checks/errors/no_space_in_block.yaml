dims: {time: dynamic, mel: 4, hidden: 4}
inputs:
  x: {shape: [batch, time, mel]}
network:
  output:
    class: lstm
    out_dim:hidden
    from: x
