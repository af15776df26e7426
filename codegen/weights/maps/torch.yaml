description: PyTorch's own layers.

maps:
  linear:
    weight: {to: weight, transpose: true}
    bias: bias
  embedding:
    weight: weight
  conv1d:
    weight: {to: weight, transpose: true}
    bias: bias
    parametrizations.weight.original1:
      {to: weight, transpose: true, scale: parametrizations.weight.original0}
    weight_v: {to: weight, transpose: true, scale: weight_g}
  conv2d:
    weight: {to: weight, transpose: [2, 3, 1, 0]}
    bias: bias
  norm:
    weight: scale
    bias: bias
    running_mean: mean
    running_var: variance
    num_batches_tracked: null
  multihead_attention:
    in_proj_weight: {to: [query.weight, key.weight, value.weight], transpose: true}
    in_proj_bias: [query.bias, key.bias, value.bias]
    out_proj: {to: output, map: netgen:linear}
  lstm:
    weight_ih_l0: {to: weight, transpose: true}
    weight_hh_l0: {to: recurrent_weight, transpose: true}
    bias_ih_l0: {to: bias, plus: bias_hh_l0}
