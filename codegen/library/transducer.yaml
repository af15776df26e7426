description: The joint network of a transducer (Graves et al. 2013).

modules:
  transducer_joint:
    description: >
      The logits for each frame of `encoded` and each position of `predicted`, as the loss
      `transducer` takes them. `vocab` includes the blank.
    inputs: [encoded, predicted]
    params: {joint_dim: 640, activation: tanh, dropout: 0}
    dims: {vocab: null}
    network:
      acoustic: {class: linear, from: encoded, out_dim: joint_dim}
      linguistic: {class: linear, from: predicted, out_dim: dim_of(acoustic), bias: false}
      pairs: expand(acoustic, dim=dim_of(predicted, axis=dynamic)) + linguistic
      logits: {class: linear, from: "dropout(activation(pairs), rate=dropout)", out_dim: vocab}
      output: logits

  transducer_joint_step:
    description: >
      The same for one frame and one position, in search. Give it the `weights_of` the
      `transducer_joint`, and the same settings.
    inputs: [encoded, predicted]
    params: {joint_dim: 640, activation: tanh, dropout: 0}
    dims: {vocab: null}
    network:
      acoustic: {class: linear, from: encoded, out_dim: joint_dim}
      linguistic: {class: linear, from: predicted, out_dim: dim_of(acoustic), bias: false}
      pairs: acoustic + linguistic
      logits: {class: linear, from: "dropout(activation(pairs), rate=dropout)", out_dim: vocab}
      output: logits
