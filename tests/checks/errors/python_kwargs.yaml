dims: {time: dynamic, mel: 4, hidden: 4}
inputs:
  x: {shape: [batch, time, mel]}
network:
  a: {class: python, from: x, function: "mine:f", kwargs: 3}
  b: {class: python, from: x, function: "mine:f", kwargs: {"a=1, b": 2}}
  c: {class: python, from: x, function: "mine:f", kwargs: {lambda: 2}}
  d: {class: python, from: x, function: "mine:f", kwargs: {n: time}}
  output: {class: python, from: x, function: "mine:f", kwargs: {f: exit()}}
