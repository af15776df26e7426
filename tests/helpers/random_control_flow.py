"""Random networks of loops and branches in one another, each with its meaning in NumPy.

Every layer is `[batch, feature]`. The reference takes one row at a time, with Python's
own `for` and `if`, so it knows nothing of padding, masks or moved layers.
"""

import itertools
from collections import ChainMap
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import yaml

FEATURES = 2
# The input that a loop over each axis may unstack.
SEQUENCES = {"time": "x", "other": "y", "slots": "table"}
HEAD = {
    "dims": {"time": "dynamic", "other": "dynamic", "slots": 2, "feature": FEATURES},
    "inputs": {
        **{x: {"shape": ["batch", axis, "feature"]} for axis, x in SEQUENCES.items()},
        "start": {"shape": ["batch", "feature"]},
        "flag": {"shape": [], "dtype": "bool"},
    },
}


class Layer(NamedTuple):
    spec: object
    compute: Callable  # from what is known, by the name that the spec reads it with


class Place(NamedTuple):
    path: str
    visible: tuple  # layers that are ready
    states: tuple  # `prev:` of the layers in the loops around
    axes: tuple  # of those loops, with None for one with an `end`
    depth: int


class Generator:
    def __init__(self, rng):
        self.rng, self.numbers = rng, itertools.count()
        self.kinds = []
        network, self._run = self.network(Place("", ("start",), (), (), 0), ["loop"])
        self.spec = yaml.safe_dump(HEAD | {"network": network}, width=1000)

    def reference(self, row, weights):
        return self._run(ChainMap({}, row, weights))

    def network(self, place, kinds=()):
        """The layers, and a function that computes them and gives the output."""
        kinds = [*kinds, *(self.kind(place) for _ in range(self.rng.randint(1, 2)))]
        self.rng.shuffle(kinds)
        names = [f"n{next(self.numbers)}" for _ in kinds]
        if place.axes:
            place = place._replace(
                states=(*place.states, *(f"prev:{n}" for n in names))
            )
        layers = {}
        for name, kind in zip(names, kinds, strict=True):
            self.kinds.append(kind)
            inside = place._replace(path=f"{place.path}{name}.", depth=place.depth + 1)
            layers[name] = getattr(self, kind)(inside, name)
            place = place._replace(visible=(*place.visible, name))

        def run(known):
            for name, layer in layers.items():
                known[name] = layer.compute(known)
            return sum(known[name] for name in names)

        specs = {name: layer.spec for name, layer in layers.items()}
        return specs | {"output": " + ".join(names)}, run

    def kind(self, place):
        kinds = ["mix", "linear"]
        if place.axes and place.axes[-1]:
            kinds += ["frame"]
        if place.depth < 3:
            kinds += ["if_else", "if_default", "cond"]
        if place.depth < 3 and len(place.axes) < 2:
            kinds += ["loop", "until"]
        return self.rng.choice(kinds)

    def operands(self, place):
        """The first is no state, so that every state's dims can be inferred."""
        choose = self.rng.choice
        return choose(place.visible[-2:]), choose(place.states[-3:] or place.visible)

    def mix(self, place, name):
        (a, b), scale = self.operands(place), self.rng.choice([-0.75, 0.5])
        text = f"tanh({a} + {scale} * {b})"
        return Layer(text, lambda k: np.tanh(k[a] + scale * read(k, b)))

    def linear(self, place, name):
        a, b = self.operands(place)
        spec = {"class": "linear", "from": f"{a} - {b}", "out_dim": "feature"}
        weight, bias = f"{place.path}weight", f"{place.path}bias"
        return Layer(spec, lambda k: (k[a] - read(k, b)) @ k[weight] + k[bias])

    def frame(self, place, name):
        (_, b), x = self.operands(place), SEQUENCES[place.axes[-1]]
        text = f"rec_unstack({x}) + sin({b})"
        return Layer(text, lambda k: k[x][k["step"]] + np.sin(read(k, b)))

    def branches(self, place, sides, class_name, condition, holds):
        networks = {
            side: self.network(place._replace(path=f"{place.path}{side}."))
            for side in sides
        }
        spec = {"class": class_name, "cond": condition}
        spec |= {side: layers for side, (layers, _) in networks.items()}
        if "else" in sides:
            otherwise = networks["else"][1]
        else:
            spec["default"] = default = self.operands(place)[1]
            otherwise = lambda known: read(known, default)  # noqa: E731
        then = networks["then"][1]
        return Layer(spec, lambda k: (then if holds(k) else otherwise)(k))

    def by_row(self, place):
        a = self.rng.choice(place.visible)
        return f"reduce_sum({a}) > 0.1", lambda known: known[a].sum() > 0.1

    def if_else(self, place, name):
        return self.branches(place, ("then", "else"), "if_else", *self.by_row(place))

    def if_default(self, place, name):
        return self.branches(place, ("then",), "if", *self.by_row(place))

    def cond(self, place, name):
        sides = ("then", "else")
        return self.branches(place, sides, "cond", "flag", lambda k: k["flag"])

    def loop(self, place, name):
        axis = self.rng.choice([a for a in SEQUENCES if a not in place.axes])
        direction = self.rng.choice([1, 1, -1])
        layers, step = self.body(place, axis, ["frame"])
        loop = {"class": "rec", "axis": axis, "direction": direction, "network": layers}

        def compute(known):
            frames = range(len(known[SEQUENCES[axis]]))[::direction]
            return sum(steps(step, known, frames), np.zeros(FEATURES))

        return Layer(reduced(loop, f"reduce_sum(loop, axis={axis})"), compute)

    def until(self, place, name):
        layers, step = self.body(place, None, [])
        end = "reduce_sum(output) > 0.3"
        loop = {"class": "rec", "end": end, "max_steps": 3, "network": layers}

        def compute(known):
            for output in steps(step, known, range(3)):
                if output.sum() > 0.3:
                    break
            return output

        return Layer(reduced(loop, "last(loop)"), compute)

    def body(self, place, axis, kinds):
        inside = place._replace(path=f"{place.path}loop.", axes=(*place.axes, axis))
        return self.network(inside, kinds)


def reduced(loop, output):
    return {"class": "subnetwork", "network": {"loop": loop, "output": output}}


def read(known, name):
    """A state is zero until its layer has run."""
    return known.get(name, np.zeros(FEATURES))


def steps(step, known, frames):
    """Yields each step's output. A layer in a branch that did not run keeps its state."""
    states = {}
    for frame in frames:
        now = ChainMap({"step": frame}, states, known)
        yield step(now)
        states |= {f"prev:{name}": value for name, value in now.maps[0].items()}
