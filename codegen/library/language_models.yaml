description: >
  Language models. Each takes the previous labels, as a step of a loop or as a whole
  sequence, and gives the logits of the next.
include: netgen:transformer

modules:
  lstm_lm_layer:
    description: An LSTM, and dropout.
    inputs: [x]
    params: {out_dim: 1024, dropout: 0}
    network:
      lstm: {class: lstm, from: x, out_dim: out_dim}
      output: dropout(lstm, rate=dropout)

  lstm_lm:
    description: An embedding, LSTMs and logits. Its `layers` equal `LstmEncoderV1` of i6_models.
    inputs: [labels]
    params: {num_layers: 2, embed_dim: 128, hidden_dim: 1024, dropout: 0}
    dims: {vocab: null}
    network:
      embed: {class: embedding, from: labels, out_dim: embed_dim}
      layers:
        class: lstm_lm_layer
        from: dropout(embed, rate=dropout)
        repeat: num_layers
        out_dim: hidden_dim
        dropout: dropout
      logits: {class: linear, from: layers, out_dim: vocab}
      output: logits

  transformer_lm:
    description: An embedding with sinusoidal positions, causal Transformer layers and logits.
    inputs: [labels]
    params:
      num_layers: 6
      model_dim: 512
      heads: 8
      ff_dim: 4 * model_dim
      activation: relu
      dropout: 0.1
    dims: {vocab: null}
    network:
      embed: {class: embedding, from: labels, out_dim: model_dim}
      placed: embed * sqrt(size(model_dim)) + positional_encoding(embed)
      layers:
        class: transformer_encoder_layer
        from: dropout(placed, rate=dropout)
        repeat: num_layers
        heads: heads
        ff_dim: ff_dim
        activation: activation
        causal: true
        dropout: dropout
      final_norm: {class: layer_norm, from: layers}
      logits: {class: linear, from: final_norm, out_dim: vocab}
      output: logits
