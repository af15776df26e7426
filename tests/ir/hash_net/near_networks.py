"""A random network with side effects, and random ways to write it down.

Each value is `[batch, f]`. A way chooses the names, which values are layers, which are
computed twice, which subnetwork or module holds each, and how branchings are cut.
"""

import itertools
from typing import NamedTuple

import yaml

from tests.ir.hash_net.observing import HEAD, NOISE

_CALL = f"python({{}}, function='{NOISE}')"
# These can be written twice, or inside another expression, and stay one value.
_MERGED = {
    "mix": "tanh({0} - 0.5 * {1})",
    "product": "({0} * sigmoid({1}))",
    "noise": f"sin({_CALL.format('{0}')})",
    "sized": "({0} / {size})",
}
_MERGED_IN_LOOPS = {
    "frame": "(rec_unstack(x) + {0})",
    "timed": "({0} * (step_index() + 1))",
    "late": "({0} + 0.1 * step_index())",
}
_WEIGHTED = {
    "norm": {"class": "batch_norm", "momentum": 0.5},
    "dense": {"class": "linear", "out_dim": "f", "weights_of": "table"},
    "cell": {"class": "lstm", "out_dim": "f", "recurrent_dropout": 0.25},
}
_CONDITIONS = {"if_else": "reduce_sum(v) > 0", "if": "n > 2", "cond": "flag"}
_MODULES = {
    "noisy": {"inputs": ["u"], "network": {"output": _MERGED["noise"].format("u")}},
    "forked": {
        "inputs": ["u"],
        "network": {"output": _CALL.format("u"), "side": _CALL.format("-u")},
    },
}


class Step(NamedTuple):
    """`blocks` are the steps inside it: of a loop, or of each side for each result."""

    number: int
    kind: str
    operands: tuple
    blocks: tuple = ()

    @property
    def results(self):
        count = 2 if self.blocks else 1
        return [(self.number, index) for index in range(count)]


def random_steps(rng, visible=("v", "w"), in_loop=False, depth=0, numbers=None):
    numbers, visible, steps = numbers or itertools.count(), list(visible), []
    kinds = [*_MERGED, "noise", "norm", "norm", "dense", "dropout", "dropout", "stack"]
    kinds += [*_MERGED_IN_LOOPS, "cell"] * in_loop
    if depth < 2:
        kinds += [*_CONDITIONS, *["loop"] * (0 if in_loop else 4 - 3 * depth)]
    # Few kinds at a time, so that those meet each other.
    kinds = rng.sample(kinds, 5)
    for _ in range(rng.randint(*[(3, 6), (1, 2 + 3 * in_loop), (1, 2)][depth])):
        kind, number, blocks = rng.choice(kinds), next(numbers), ()
        if kind == "loop":
            blocks = (random_steps(rng, visible, True, depth + 1, numbers),)
        elif kind in _CONDITIONS:
            blocks = tuple(
                random_steps(rng, visible, in_loop, 2, numbers) for _ in range(4)
            )
        operands = (rng.choice(visible[-2:]), rng.choice(visible))
        steps.append(Step(number, kind, operands, blocks))
        visible += steps[-1].results
    return steps


def written(steps, rng):
    """The text of a spec. The owners of all weights stand aside, so paths never move."""
    writer, known = _Writer(rng), {"v": "v", "w": "w"}
    layers = writer.block(steps, known)
    values = [known[result] for step in steps for result in step.results]
    owners = {
        "norm": _WEIGHTED["norm"] | {"from": "v"},
        "table": {"class": "embedding", "from": "labels", "out_dim": "f"},
        "dense": _WEIGHTED["dense"] | {"from": "v", "bias_init": "normal"},
        "cell": _WEIGHTED["cell"] | {"from": "x", "forget_bias_init": 1},
    }
    sections = {
        "modules": _MODULES,
        "network": layers | owners,
        "outputs": {"a": values[-1], "b": " + ".join(values[::-2]), "c": values[0]},
        "losses": {"l": {"class": "loss", "from": " + ".join(values[-2::-1])}},
    }
    return yaml.safe_dump(HEAD | sections, width=1000, default_flow_style=None)


class _Writer:
    def __init__(self, rng):
        self.rng = rng
        self.names = (f"k{number}" for number in rng.sample(range(10**4), 2000))

    def block(self, steps, known):
        """The layers for some steps. Adds to `known` an expression for each result."""
        layers, groups = {}, [next(self.names), next(self.names)]

        def add(layer):
            name, group = next(self.names), self.rng.choice([None, None, *groups])
            if group is None:
                layers[name] = layer
                return name
            holder = layers.setdefault(group, {"class": "subnetwork", "network": {}})
            holder["network"][name] = layer
            return f"{group}.{name}"

        for step in steps:
            operands = [known[operand] for operand in step.operands]
            if step.kind == "loop":
                results = self.loop(step, known, add)
            elif step.kind in _CONDITIONS:
                results = self.branching(step, known, add)
            else:
                results = [self.value(step.kind, operands, add)]
            known.update(zip(step.results, results, strict=True))
        return layers

    def value(self, kind, operands, add):
        choose, (a, b) = self.rng.choice, operands
        if kind == "dropout":
            return add(f"dropout({a}, rate=0.25)")
        if kind in _WEIGHTED:
            layer = _WEIGHTED[kind] | {"from": a, "weights_of": kind}
            if kind != "norm":
                layer["out_dim"] = choose(["f", f"dim_of({b})"])
                layer["bias_init"] = choose(["zeros", "ones"])
            return add(layer)
        if kind == "stack":
            if choose([True, False]):
                both = add({"class": "forked", "from": a, "repeat": 2})
                return f"sin({both} + {both}.0.side + {both}.1.side)"
            first = add({"class": "forked", "from": a})
            second = add({"class": "forked", "from": first})
            return f"sin({second} + {first}.side + {second}.side)"
        if kind == "noise" and choose([True, False]):
            return add({"class": "noisy", "from": a})
        size = choose(["4", "4.0", "size(f)", "size(f)", f"length({b}, axis=f)"])
        text = (_MERGED | _MERGED_IN_LOOPS)[kind].format(a, b, size=size)
        return text if len(text) < 150 and choose([True, False]) else add(text)

    def loop(self, step, known, add):
        (steps,), inside, state = step.blocks, dict(known), next(self.names)
        # Some of the steps read the state, and some can leave the loop.
        start = next(self.names)
        inside[step.operands[1]] = start
        layers = self.block(steps, inside)
        values = [inside[result] for each in steps for result in each.results]
        layers[start] = f"{known[step.operands[1]]} + prev:{state}"
        layers[state] = f"tanh(prev:{state} + {' + '.join(values[::-2])})"
        layers["early"] = f"rec_unstack(x) + {values[0]}"
        loop = add({"class": "rec", "axis": "time", "network": layers})
        return [f"reduce_mean({loop}.{name}, axis=time)" for name in ("early", state)]

    def branching(self, step, known, add):
        """Two results, from one branching or from two with the same condition."""
        parts = []
        for name, blocks in ("p", step.blocks[:2]), ("q", step.blocks[2:]):
            sides = {}
            for side, steps in zip(("then", "else"), blocks, strict=True):
                inside = dict(known)
                sides[side] = self.block(steps, inside)
                sides[side][name] = inside[steps[-1].results[-1]]
            if step.kind == "if":
                del sides["else"]
            parts.append(sides)
        if self.rng.random() < 0.7:
            parts = [{side: parts[0][side] | parts[1][side] for side in parts[0]}]
        head = {"class": step.kind, "cond": _CONDITIONS[step.kind]}
        if step.kind == "if":
            head["default"] = known[step.operands[0]]
        names = [add(head | sides) for sides in parts]
        return [f"{names[0]}.p", f"{names[-1]}.q"]
