"""Makes a spec of a `transformers` model. It reads data, and runs none of its code."""
