include: nowhere.yaml
network: {}
