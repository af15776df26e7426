"""Feeds a batch to a model in random chunks, and compares that with the whole call."""

import numpy as np

from tests.helpers.models import build, pad_batch, randomize_weights

HEAD = """
dims: {time: dynamic, other: dynamic, f: 4, vocab: 3}
inputs:
  x: {shape: [batch, time, f]}
  speaker: {shape: [batch, f]}
  context: {shape: [batch, other, f]}
"""


def as_arrays(tensors):
    return {name: np.asarray(x) for name, x in tensors.items()}


def streaming_model(target, spec, params=None, only=None, **options):
    """With random weights. PyTorch's is on the CPU, and not in training."""
    model = build(spec, params, only, target=target, stream="time", **options).Model()
    if target == "tensorflow":
        randomize_weights(model.parameters())
        for weight in model.parameters().values():
            weight.assign(weight if weight.trainable else abs(weight))
        return model
    import torch

    generator = torch.Generator().manual_seed(0)
    for weight in model.requires_grad_(False).parameters():
        weight.normal_(0, 0.5, generator=generator)
    return model.eval()


def constant_inputs(rows):
    rng = np.random.default_rng(1)
    return {
        "speaker": rng.normal(size=[rows, 4]).astype("float32"),
        "context": rng.normal(size=[rows, 3, 4]).astype("float32"),
        "context_lens": np.int32([3, 1, 0, 2] * rows)[:rows],
    }


def random_rows(lens, seed=0, shape=(4,)):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=[n, *shape]).astype("float32") for n in lens]


def as_inputs(rows, name="x", spare=0):
    shape = [max(map(len, rows)) + spare, *rows[0].shape[1:]]
    return {
        name: pad_batch(rows, shape),
        f"{name}_lens": np.int32(list(map(len, rows))),
    }


def random_chunks(rows, seed=0, most=7):
    """Each row brings any number of frames, and at times none does."""
    rng, rows = np.random.default_rng(seed), list(rows)
    while True:
        counts = rng.integers(most + 1, size=len(rows)) * (rng.random() < 0.85)
        yield [row[:count] for row, count in zip(rows, counts, strict=True)]
        rows = [row[count:] for row, count in zip(rows, counts, strict=True)]
        if not any(map(len, rows)):
            return


def stream(model, rows, others, seed=0, name="x", most=7, **settings):
    """The outputs of each step and of `finish`, and each state."""
    states, results = [model.initial_state(len(rows), **settings)], []
    for number, chunk in enumerate(random_chunks(rows, seed, most)):
        before = {key: x.copy() for key, x in as_arrays(states[-1]).items()}
        given = as_inputs(chunk, name, spare=number % 2)
        outputs, state = model.step(states[-1], **given, **others)
        np.testing.assert_equal(as_arrays(states[-1]), before)
        results.append(as_arrays(outputs))
        states.append(state)
    return [*results, as_arrays(model.finish(states[-1], **others))], states


def joined(results, name, row):
    parts = [each[name][row, : each[f"{name}_lens"][row]] for each in results]
    for each in results:
        assert not each[name][row, each[f"{name}_lens"][row] :].any()
    return np.concatenate(parts)


def assert_streams(model, rows, others=None, is_bounded=True, **options):
    others = constant_inputs(len(rows)) if others is None else others
    whole = as_arrays(model(**as_inputs(rows, options.get("name", "x")), **others))
    results, states = stream(model, rows, others, **options)
    assert results[-1].keys() == whole.keys()
    for name, expected in whole.items():
        if name not in results[0]:
            np.testing.assert_allclose(results[-1][name], expected, 1e-4, 1e-4)
        elif f"{name}_lens" in whole:
            for row, length in enumerate(whole[f"{name}_lens"]):
                found = joined(results, name, row)
                assert found.dtype == expected.dtype
                np.testing.assert_allclose(found, expected[row, :length], 1e-4, 1e-4)
    first, last = as_arrays(states[0]), as_arrays(states[-1])
    assert not any(x.any() for x in first.values())
    for name, x in last.items():
        assert len(x) == len(rows) and x.dtype == first[name].dtype != np.int32
    grown = [name for name, x in last.items() if x.shape != first[name].shape]
    assert bool(grown) != is_bounded, grown
    assert all(0 in first[name].shape for name in grown)
    return first, grown


def assert_prompt(model, length=14, output="output"):
    """After each frame, just those are out that no way of going on would change."""
    (row,), endings = random_rows([length]), random_rows(
        [0, 1, 2, 3, 9, 30, 30], seed=1
    )
    state, count, others = model.initial_state(1), 0, constant_inputs(1)
    many = {name: np.repeat(x, len(endings), 0) for name, x in others.items()}
    for end in range(length + 1):
        outputs, state = model.step(state, **as_inputs([row[:end][-1:]]), **others)
        count += int(outputs[f"{output}_lens"][0])
        rows = [np.concatenate([row[:end], ending]) for ending in endings]
        whole = as_arrays(model(**as_inputs(rows), **many))
        frames = whole[output][:, : whole[f"{output}_lens"].min()]
        is_settled = [np.abs(x - x[0]).max() < 1e-5 for x in frames.swapaxes(0, 1)]
        assert count == [*is_settled, False].index(False), f"after {end} frames"
