dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

modules:
  block:
    inputs: [x]
    network:
      up: {class: linear, from: x, out_dim: hidden, weight_noise: 0.1}
      down: {class: linear, from: tanh(up), out_dim: feature}
      output: x + down

network:

  blocks:
    class: block
    from: x
    repeat: 2
    lora: {rank: 2, paths: [up], alpha: 3}
    freeze: 0.down
    weight_dropout: 0.2
    layer_drop: 0.3
    recompute: true
  noisy: x * random_normal(like=x, mean=2) + random_uniform(shape=[feature], max=3)
  masked: dropout(x, rate=0.5, per_row=false)

outputs: [blocks, noisy, masked]
