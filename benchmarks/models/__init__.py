"""What the benchmarks of generated models share: inputs, peers and the measuring."""
