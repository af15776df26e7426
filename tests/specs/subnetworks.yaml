dims: {time: dynamic, feature: 3}
inputs:
  x: {shape: [batch, time, feature]}
network:
  h: 2 * x
  outer:
    class: subnetwork
    from: x + 1
    network:
      h: base:h + data
      inner:
        class: subnetwork
        inputs: [a, b]
        from: [h, x]
        network:
          h: base:base:h * base:h
          output: h - a + b
      output: {class: linear, from: inner, out_dim: feature}
  detour: tanh(tangle.early)
  tangle:
    class: subnetwork
    network:
      early: {class: linear, from: x, out_dim: feature}
      output: {class: linear, from: early + detour, out_dim: feature}
outputs: [outer, outer.inner.h, tangle]
