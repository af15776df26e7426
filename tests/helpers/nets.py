"""How long the nets run, and from which seed.

A net is a test, marked `net`, that checks a property on random specs. It is quick in
the default suite, and `make test-nets` runs it for longer.
"""

import os

SEED = int(os.environ.get("NETGEN_NET_SEED", "0"))
_SCALE = float(os.environ.get("NETGEN_NET_SCALE", "1"))


def examples(n):
    """How many examples to try, for a net that tries `n` in the default suite."""
    return max(1, round(n * _SCALE))
