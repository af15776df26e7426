"""Random net dicts, which grow by one accepted layer at a time."""

import random
from dataclasses import replace

from tests.returnn.importer.case import Case, layer
from tests.returnn.importer.net import recipes, values
from tests.returnn.importer.net.loss_recipes import LOSSES, SCORED
from tests.returnn.importer.net.recipes import LAYERS
from tests.returnn.importer.net.values import Recipe

LAYOUTS = [
    *[{"dim": 4}] * 3,
    {"shape": [None, 4], "batch_dim_axis": 1, "time_dim_axis": 0},
    {"shape": [4, None], "time_dim_axis": 2, "feature_dim_axis": 1},
    {"shape": [None, 3, 4]},
    {"shape": [None, 4, 4]},
    {"shape": [3, None, 4], "time_dim_axis": 2},
    {"shape": [4, None, 3], "time_dim_axis": 2, "feature_dim_axis": 1},
    {"shape": [None, 4, 3], "feature_dim_axis": 2},
]
TARGETS = {
    "classes": {"dim": 4, "sparse": True},
    "wanted": {"dim": 4},
    "labels": {"dim": 3, "sparse": True},
}
VERSIONS = [0] * 8 + [1, 3, 6, 8, 10, 12, 16, 17, 18, 21, 24, 30]
FRAMES = [(12, 6), (7, 5), (5, 8), (6, 6)]
# What a step of the growth may add: a class, a loop around a class, or a loss.
SUBJECTS = [
    *(("layer", name) for name in LAYERS if name not in recipes.ONLY_IN_LOOPS),
    *(("layer", name) for name in ["eval"] * 6 + ["conv", "pool", "rec", "dot"] * 2),
    *(("loop", name) for name in recipes.ONLY_IN_LOOPS),
    *(("loop", name) for name in ["rnn_cell", "self_attention", *[None] * 6]),
    *(("loss", name) for name in [*LOSSES, "ce", "ce", "ctc", "ctc"]),
]
_ATTEMPTS = 40


class Draw:
    """Draws the layers of one net dict: the whole, or that inside a layer.

    Attributes:
        sources: The names that a new layer may read.
        subject: The class that a loop must contain.
    """

    def __init__(self, rng, network, sources, *, is_training, is_native, around=None):
        self.rng, self.network, self.sources = rng, network, list(sources)
        self.is_training, self.is_native, self.around = is_training, is_native, around
        self.subject = self._unit = None

    @property
    def rate(self):
        """Random masks cannot be compared."""
        return 0.0 if self.is_training else 0.25

    def pick(self, choices):
        return self.rng.choice(choices)

    def chance(self, probability):
        return self.rng.random() < probability

    def value(self, given):
        if isinstance(given, Recipe):
            return self.options(given)
        return given(self) if callable(given) else given

    def options(self, recipe, probability=0.3):
        """An option that is not needed may also be None, which is not always absent."""
        options = {}
        for name, choices in recipe.options.items():
            is_rare = name in values.DROPOUT.options and recipe is not values.DROPOUT
            if name in recipe.needed or self.chance(probability / (1 + 4 * is_rare)):
                is_none = name not in recipe.needed and self.chance(0.08)
                options[name] = None if is_none else self.value(self.pick(choices))
        return options

    def source(self):
        return self.sources[-1] if self.chance(0.5) else self.pick(self.sources)

    def add(self, definition):
        """Names have no numbers, so that no blocks are folded by chance."""
        count = len(self.network)
        name = f"_{chr(ord('a') + count // 26)}{chr(ord('a') + count % 26)}"
        self.network[name] = definition
        return name

    def definition(self, class_name, recipe=None):
        options = self.options(recipe or LAYERS[class_name])
        return {"class": class_name, **self.options(values.COMMON, 0.03), **options}

    def helper(self, class_name, **fixed):
        return self.add(self.definition(class_name) | fixed)

    def outer(self, name):
        return f"base:{self.around.outer(name)}" if self.around else name

    def outer_layer(self, class_name, **options):
        if self.around:
            return f"base:{self.around.outer_layer(class_name, **options)}"
        return self.add(layer(class_name, **options))

    def cell(self):
        cells = values.CELLS | (values.NATIVE_CELLS if self.is_native else {})
        self._unit = self.pick(list(cells.items()))
        return self._unit[0]

    def cell_options(self):
        return self.options(self._unit[1])

    def row_condition(self):
        total = self.add(layer("reduce", "data:source", mode="sum", axes="static"))
        return self.add(layer("compare", total, kind="greater", value=0.0))

    def _inside(self, sources):
        flags = {"is_training": self.is_training, "is_native": self.is_native}
        return Draw(self.rng, {}, sources, around=self, **flags)

    def _plain_class(self):
        return self.pick([name for kind, name in SUBJECTS if kind == "layer"])

    def masked_unit(self):
        inside = self._inside(["data"])
        return inside.definition(self.pick(["linear", "rnn_cell", "cumsum"]))

    def branch(self):
        name = self.pick(["copy", "activation", "cumsum"])
        return {"class": name, **self.options(LAYERS[name]), "from": self.sources[-1]}

    def subnetwork(self):
        inside = self._inside([f"base:{self.source()}", "data"])
        inside.sources.append(inside.helper(self._plain_class()))
        output = inside.definition(self.pick(["linear", "combine", "copy"]))
        return inside.network | {"output": output}

    def loop(self):
        """A state, a random layer that may read it, and at times an `end`."""
        inside = self._inside(["data:source", "prev:state"])
        inside.network["joined"] = layer("copy", ["data:source", "prev:state"])
        if self.chance(0.5):
            inside.sources = ["data:source", "joined"]
        found = inside.helper(self.subject or self._plain_class())
        initial = self.pick(values.COMMON.options["initial_output"])
        state = layer(
            "linear", self.pick([found, "joined"]), n_out=4, activation="tanh"
        )
        unit = {
            "state": state | {"initial_output": initial},
            "output": layer("copy", self.pick([found, found, f"prev:{found}"])),
        }
        if self.chance(0.15):
            unit["end"] = layer("compare", ":i", kind="greater", value=2)
        return inside.network | unit

    def scored(self, loss):
        target = "labels" if loss == "ctc" else self.pick(["classes", "wanted"])
        x = self.source()
        dense = layer("linear", x, n_out=4, activation=self.pick(values.ACTIVATION))
        if self.chance(0.4):
            last = self.pick(["copy", "activation", "eval", "swap_axes"])
            self.sources = [self.add(dense)]
            dense = self.definition(last)
        scoring = {
            "loss": loss,
            "target": target,
            "loss_opts": self.options(LOSSES[loss]),
        }
        return dense | scoring | self.options(SCORED)

    def subject_layer(self, kind, name):
        if kind == "loss":
            return self.scored(name)
        self.subject = name
        if kind == "loop":
            return self.definition("rec", recipes.LOOP)
        return self.definition(name)


def subjects_of(seed, number, count=4):
    """Consecutive cases go through all subjects, in an order that each round shuffles."""
    subjects = []
    for place in range(number * count, (number + 1) * count):
        lap, place = divmod(place, len(SUBJECTS))
        shuffled = random.Random(f"{seed} {lap}").sample(SUBJECTS, len(SUBJECTS))
        subjects.append(shuffled[place])
    return subjects


def random_case(seed, number, accepts, is_native=False):
    """A case of those layers that `accepts` takes.

    Args:
        is_native: Allows RETURNN's native ops, which take minutes to compile once.
    """
    rng = random.Random(f"{seed} case {number}")
    is_training = rng.random() < 0.3
    rows = slice(1 if is_training else None)
    frames = rng.choice(FRAMES)
    case = Case(
        {},
        {"data": rng.choice(LAYOUTS), **TARGETS},
        version=rng.choice(VERSIONS),
        frames=frames[rows],
        labels=rng.choice([(2, 1), (3, 2), (2, frames[1])])[rows],
        framewise=("classes", "wanted"),
        is_training=is_training,
    )
    flags = {"is_training": case.is_training, "is_native": is_native}
    for name, subject in zip(
        ("first", "second", "third", "fourth"), subjects_of(seed, number), strict=True
    ):
        for _ in range(_ATTEMPTS):
            draw = Draw(rng, dict(case.network), ["data", *case.outputs], **flags)
            definition = draw.subject_layer(*subject)
            if definition["class"] == "split":
                definition = layer("copy", f"{draw.add(definition)}/{rng.randrange(2)}")
            if definition["class"] == "stft":
                definition = layer("activation", draw.add(definition), activation="abs")
            grown = replace(case, network=draw.network | {name: definition})
            if accepts(grown):
                case = grown
                break
    return case
