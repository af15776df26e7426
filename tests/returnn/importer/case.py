"""A small net dict, on which RETURNN and its import must agree."""

import json
from dataclasses import asdict, dataclass, field

from codegen.returnn.importer.translation import import_network

FEATURES, VOCAB = 6, 5
AUDIO = {"data": {"dim": FEATURES}}
LABELLED = {**AUDIO, "classes": {"dim": VOCAB, "sparse": True}}


@dataclass(frozen=True)
class Case:
    """Every top-level layer is compared, unless its name starts with `_`.

    Attributes:
        inside: Paths of further layers to compare.
        frames: The lengths of `data`, one for each sequence.
        labels: Those of the other inputs.
        framewise: The inputs that have the lengths of `data` instead.
        is_training: Such a case has one sequence, as rows meet in batch statistics.
        constants: Paths of our weights that are constants in RETURNN.
        offset: What our loss adds to RETURNN's, for each label.
        beam_size: If given, the best hypotheses of the loop `output` are compared too.
        for_returnn: Layers by path that today's RETURNN needs in place of older forms.
    """

    network: dict
    inputs: dict = field(default_factory=lambda: AUDIO)
    inside: tuple = ()
    version: int = 0
    frames: tuple = (12, 6)
    labels: tuple = (3, 2)
    framewise: tuple = ()
    is_training: bool = False
    constants: tuple = ()
    offset: float = 0.0
    beam_size: int = 0
    for_returnn: dict = field(default_factory=dict)

    @property
    def outputs(self):
        return [name for name in self.network if name[0] != "_"] + list(self.inside)

    @property
    def document(self):
        return {
            "network": self.network,
            "extern_data": self.inputs,
            "behavior_version": self.version,
        }

    def imported(self, folder):
        source = folder / "net.json"
        source.write_text(json.dumps(self.document))
        return import_network(source, self.outputs)

    def save(self, folder):
        (folder / "case.json").write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, folder):
        return cls(**json.loads((folder / "case.json").read_text()))


def layer(class_name, source="data", **options):
    return {"class": class_name, "from": source, **options}


def linear(source="data", n_out=4, **options):
    return layer("linear", source, n_out=n_out, **{"activation": None, **options})


def formula(text, source="data", **options):
    return layer("eval", source, eval=text, **options)


def loop(unit, source=(), **options):
    source = source if isinstance(source, str) else list(source)
    return layer("rec", source, unit=unit, **options)


def dim(name, size="dynamic"):
    """The text that stands for a `Dim` object."""
    return f"$dim:{size}:{name}"
