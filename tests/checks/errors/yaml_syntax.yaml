network:
  output: {class: copy, from: x
outputs: [output]
