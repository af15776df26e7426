params: {count: 3}
dims: {time: dynamic, steps: dynamic, feature: 2}
inputs:
  major: {shape: [time, batch, feature]}
  gate: {shape: [batch, time]}
  grid: {shape: [steps, feature, batch, time]}
  unused: {shape: [batch, 7]}
network:
  gated: major * gate
  shifted: grid + gated + 1
outputs:
  gated: gated
  shifted: shifted
  same: gate
  half: 1 / 2
  count: count + 1
  sure: count > 2
