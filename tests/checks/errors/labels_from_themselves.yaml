inputs: {x: {shape: [batch]}}
network:
  output:
    class: rec
    end: false
    max_steps: 3
    network:
      output: {class: choice, from: log_softmax(one_hot(prev:output))}
