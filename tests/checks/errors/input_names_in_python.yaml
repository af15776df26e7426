inputs:
  __x: {shape: [batch, 2]}
  ﬁ: {shape: [batch, 2]}
network: {output: __x + ﬁ}
