"""Random networks, each written in random ways: the hash sees only the network."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers.models import load_text

# A network is a list of steps. Each applies one of these to the step before it (`a`)
# and to any earlier one (`b`), with a whole number (`n`) that it uses as an option.
STEPS = {
    "add": "({a} + {n} * {b})",
    "gate": "(sigmoid({a}) * {b} - {n})",
    "clip": "clip({a} - {b}, max={n})",
    "dropout": "dropout({a} * {b}, rate={n} / 8)",
    "pool": "pool({a} / {b}, mode=max, size={n}, stride=1, padding=same)",
    "linear": "{{class: linear, from: '[{a}, {b}]', out_dim: {width}, bias_init: {n}}}",
}
steps = st.tuples(st.sampled_from(list(STEPS)), st.integers(0, 9), st.integers(1, 5))
networks = st.lists(steps, min_size=1, max_size=6)
seeds = st.integers(0, 2**32)


def written(network, seed):
    """The network's spec, with names, order, params and cuts that depend on the seed."""
    rng = random.Random(seed)
    names = [f"{letter}_" for letter in rng.sample("abcdefghijklmnopqrstuvw", 20)]
    time, width, values, layers, params = names.pop(), names.pop(), ["x"], [], []
    for index, (kind, source, number) in enumerate(network):
        name, n = names.pop(), rng.choice([number, f"{number}.0", f"{number}0e-1"])
        if rng.random() < 0.3:
            params.append(f"{name}p: {n}")
            n = f"{name}p"
        a, b, size = values[-1], values[source % len(values)], rng.choice([width, 4])
        text = STEPS[kind].format(a=a, b=b, n=n, width=size)
        if kind == "linear":
            joined = rng.choice([f"concat({a}, {b})", f"concat({a}, {b}, axis=4)"])
            text = text.replace(f"[{a}, {b}]", joined)[:-1]
            text += f", checkpoint_name: w{index}{rng.choice(['', ', bias: true'])}}}"
        elif kind != "dropout" and len(text) < 90 and rng.random() < 0.5:
            values.append(text)
            continue
        elif rng.random() < 0.3:
            text = f"{{class: subnetwork, network: {{output: '{text}'}}}}"
        layers.append(f"{name}: {text}")
        values.append(name)
    if rng.random() < 0.5:
        layers.append(f"{names.pop()}: dropout(x, rate=0.5)  # unused")
    layers.append(f"output: {values[-1]}")
    rng.shuffle(layers)
    sections = [
        f"params: {{{', '.join(params)}}}",
        f"dims: {{{time}: dynamic, {width}: 4}}",
        f"inputs: {{x: {{shape: [batch, {time}, {rng.choice([width, 4])}]}}}}",
        "\n  ".join(["network:", *layers]),
    ]
    rng.shuffle(sections)
    return "\n".join(sections)


def streams(network):
    """The rate of each stream's dropout, and the line that it stands for."""
    form = network._canonical
    return form.text, [node.options["rate"] for node in form.streams]


@settings(max_examples=60)
@given(networks, seeds, seeds)
def test_cosmetic_edits_never_change_the_hash(network, one, other):
    first, second = (load_text(written(network, seed)) for seed in (one, other))
    assert streams(first) == streams(second)
    assert first.hash == second.hash


@settings(max_examples=60)
@given(networks, steps, st.integers(0, 5), seeds)
def test_real_edits_always_change_the_hash(network, step, place, seed):
    place %= len(network)
    edited = [*network[:place], step, *network[place + 1 :]]
    if all(
        new % (place + 1) == old % (place + 1) if field == 1 else new == old
        for field, (new, old) in enumerate(zip(step, network[place], strict=True))
    ):
        edited.append(step)
    one, other = (load_text(written(steps, seed)) for steps in (network, edited))
    assert one.hash != other.hash
