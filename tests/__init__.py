"""A regular package, so that the `tests` of a Sisyphus checkout cannot hide these."""
