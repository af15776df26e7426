"""Checks a conformance entry in one form of its loops: optimised, or plain."""

import numpy as np

from tests.conformance import harness


def subject_for(entry, optimize):
    return harness.Subject(entry, optimize=optimize)


def check_batch(subject, mode):
    """A batch padded with NaN has the reference's values, and its slopes as gradients."""
    batches, rows = subject.batches, subject.batches.rows
    result = subject.run(mode, batches.arguments(rows, spare=2))
    harness.check_outputs(subject, result, rows, mode)
    rng, step = np.random.default_rng(1), 1e-6
    moves = {path: rng.normal(size=w.shape) for path, w in subject.weights.items()}
    row_moves = [
        {name: rng.normal(size=row[name].shape) for name in result.input_gradients}
        for row in rows
    ]

    def loss(distance):
        weights = {p: w + distance * moves[p] for p, w in subject.weights.items()}
        moved = [
            row | {name: row[name] + distance * x for name, x in move.items()}
            for row, move in zip(rows, row_moves, strict=True)
        ]
        return subject.reference_loss(moved, weights)

    # With ones in the padding of the direction, a gradient there shows too.
    pairs = zip(rows, row_moves, strict=True)
    direction = (
        batches.arguments([row | move for row, move in pairs], 2, fill=1) | moves
    )
    gradients = result.input_gradients | result.weight_gradients
    slope = sum(np.sum(g * direction[name]) for name, g in gradients.items())
    expected = (loss(step) - loss(-step)) / (2 * step)
    np.testing.assert_allclose(slope, expected, 2e-3, 2e-3, equal_nan=False)
