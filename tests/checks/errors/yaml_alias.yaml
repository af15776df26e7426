network: {output: *missing}
