description: From the `state_dict` of a `T5ForConditionalGeneration` to the weights of t5.yaml.

weights:
  shared.weight: embed.weight
  <side>.embed_tokens.weight: {copy_of: shared.weight}
  lm_head.weight: {copy_of: shared.weight}

  encoder: {map: stack}
  encoder.block.<n>.layer.1: {to: layers.<n>.output, map: netgen:t5_feed_forward}

  decoder: {to: decoder, map: stack}
  decoder.block.<n>:
    to: decoder.layers.<n>
    map:
      layer.1.layer_norm: {to: norm, map: netgen:norm}
      layer.1.EncDecAttention: {to: cross, map: netgen:t5_attention}
      layer.2: {to: output, map: netgen:t5_feed_forward}

maps:
  stack:
    block.0.layer.0.SelfAttention.relative_attention_bias.weight: table.weight
    block.<n>.layer.0.layer_norm: {to: layers.<n>.own.norm, map: netgen:norm}
    block.<n>.layer.0.SelfAttention: {to: layers.<n>.own.att, map: netgen:t5_attention}
    final_layer_norm: {to: norm, map: netgen:norm}
