include: include_cycle.yaml
network: {}
