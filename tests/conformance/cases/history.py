"""A loop that reads its own steps so far."""

import numpy as np

from tests.conformance.entry import Entry


def averaged(x):
    """Each step adds the mean of the states before it, and the largest frame so far."""
    states = [np.zeros(x.shape[1])]
    for step, frame in enumerate(x):
        states.append(np.tanh(frame + np.mean(states, 0) + x[: step + 1].max(0)))
    return np.array(states)[1:]


ENTRIES = [
    Entry(
        "history",
        network="""
            loop:
              class: rec
              axis: time
              network:
                frame: rec_unstack(x)
                output: tanh(frame + reduce_mean(history(prev:output), axis=time) + peak)
                peak: reduce_max(history(frame), axis=loop.so_far)
            back:
              class: rec
              axis: time
              direction: -1
              network:
                seen: history(rec_unstack(x))
                output: last(seen) * length(seen)
        """,
        expected={
            "loop": averaged,
            "back": lambda x: x * np.arange(len(x), 0, -1)[:, None],
        },
    )
]
