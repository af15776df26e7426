dims:
  time: dynamic
  heads: 2
  feature: 3
  hidden: 4
  vocab: 6
inputs:
  x: {shape: [feature, time, batch], dtype: float32}
  scale: {shape: [batch, feature], dtype: float32}

network:

  own:
    class: python
    from: [x + 1, scale]
    function: tests.conformance.cases.user_code:add_total
    lengths: true
    version: 1
  mixed: own * scale
  diagonal:
    class: python
    from: scale
    function: tensorflow:linalg.diag
    shape: [batch, feature, 3]
    kwargs: {padding_value: 0}

outputs: [mixed, diagonal]
