"""How large a weight map and a file of weights may be. See docs/limits.md."""

# Rules with the maps in them written out. Each path of a list counts as one.
MAX_RULES = 10_000
MAX_MAP_LEVELS = 20
MAX_WILDCARDS = 4
# Names with wildcards, times the tensors or weights that they are tried on.
MAX_COMPARISONS = 5_000_000
MAX_TENSORS = 100_000
MAX_SHARDS = 1_000
MAX_HEADER_BYTES = 16 * 1024 * 1024
# A file may unpack to this many times its size, or else to this many bytes.
MAX_GROWTH = 100
MAX_GROWN_BYTES = 1024**3
