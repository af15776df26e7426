params: {gain: 2.0}
dims: {small: 2}
modules:
  project:
    inputs: [v]
    params: {out: small, act: identity, biased: true}
    network:
      output: {class: linear, from: v, out_dim: out, activation: act, bias: biased}
