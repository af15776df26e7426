"""The typed graph that all stages share, and its hash. It knows no pass and no target."""
