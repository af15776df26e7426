include: included/blocks.yaml
modules:
  block: {inputs: [x], network: {output: x}}
network: {}
