maps:
  encoder_layer:
    norm1: {to: att_norm, map: netgen:norm}
    self_attn: {to: att, map: netgen:multihead_attention}
    norm2: {to: ff.norm, map: netgen:norm}
    linear1: {to: ff.up, map: netgen:linear}
    linear2: {to: ff.down, map: netgen:linear}
  decoder_layer:
    norm1: {to: att_norm, map: netgen:norm}
    self_attn: {to: att, map: netgen:multihead_attention}
    norm2: {to: cross_norm, map: netgen:norm}
    multihead_attn: {to: cross, map: netgen:multihead_attention}
    norm3: {to: ff.norm, map: netgen:norm}
    linear1: {to: ff.up, map: netgen:linear}
    linear2: {to: ff.down, map: netgen:linear}
weights:
  encoder.layers.<i>: {to: encoding.<i>, map: encoder_layer}
  encoder.norm: {to: memory, map: netgen:norm}
  decoder.layers.<i>: {to: decoding.<i>, map: decoder_layer}
  decoder.norm: {to: transformer, map: netgen:norm}
