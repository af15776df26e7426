dims: {time: dynamic, feature: 3}
inputs:
  x: {shape: [batch, time, feature]}
  chosen: {shape: [batch], dtype: bool}
network:
  kept: {class: if, cond: chosen, then: {output: x}}
  added: kept + x
  joined: {class: concat, from: [kept, x]}
  expanded: expand(last(kept), dim=time)
  picked: gather(x, position=length(kept) - 1, axis=time)
  routed: {class: if_else, cond: chosen, then: {output: x}, else: {output: kept}}
  over_features:
    class: rec
    axis: feature
    network: {output: rec_unstack(last(kept))}
  loop:
    class: rec
    axis: time
    network:
      output: {class: if, cond: chosen, then: {output: rec_unstack(x)}}
  inner:
    class: cond
    cond: training()
    then: {output: {class: if, cond: chosen, then: {output: x}}}
    else: {output: x}
outputs: [added, joined, expanded, picked, routed, over_features, loop, inner]
