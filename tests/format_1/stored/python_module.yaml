dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [batch, time, feature], dtype: float32}

network:

  own:
    class: python_module
    from: x
    module: tests.conformance.cases.user_code:make_gain
    kwargs: {size: feature, first: 0.5}
    lengths: true

outputs: [own]
