dims: {time: dynamic}
inputs: {x: {shape: [batch + dim_of(x), time]}}
network:
  output: size(time) * 2
