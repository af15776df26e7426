description: Modules whose instances differ in sizes, params and options.
include: included/common.yaml
params: {gain: 3.0, kind: linear, wrapper: project, window: [2], max: average}
dims: {time: dynamic, feature: 3, wide: 5}
inputs:
  x: {shape: [batch, time, feature]}
modules:
  bottleneck:
    description: Widens, then narrows.
    inputs: [x]
    params: {act: tanh, scale: gain}
    dims: {inner: 2 * dim_of(x)}
    network:
      up: {class: project, from: x, out: inner, act: act}
      down: {class: wrapper, from: up, out: dim_of(x), biased: false}
      output: x + scale * down
network:
  first: {class: bottleneck, from: x}
  widened: {class: kind, from: first, out_dim: wide}
  second: {class: bottleneck, from: widened, inner: 4, scale: 0.5}
  third: {class: bottleneck, from: second, act: relu, inner: small}
  pooled: {class: pool, from: third, mode: max, size: window}
outputs: [first, pooled, second.up]
