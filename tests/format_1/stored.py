"""What a user of format 1 may have stored, and how today's netgen gives the same facts."""

import contextlib
import hashlib
import json
from pathlib import Path

import numpy as np

import codegen
from codegen.building import build_graph
from codegen.jobs.identity import snapshot
from codegen.layers import CLASSES
from codegen.layers.declaration import REQUIRED
from codegen.layers.elementwise import SYNONYMS
from codegen.layers.initializers import INITIALIZERS, SHORTHANDS
from codegen.layers.structure import COMMON_OPTIONS
from codegen.returnn.target import variables_of
from codegen.spec import read_spec
from codegen.spec.shipped import shipped_modules
from tests.helpers.models import build

STORED = Path(__file__).with_name("stored")
SEED, BEAM_SIZE = 7, 3


def identity_of(spec):
    """The hash, the Sisyphus job's hash for each target, and RETURNN's variables."""
    identity = {"hash": codegen.load(spec).hash}
    for target in "tensorflow", "returnn":
        identity[f"{target} job"] = snapshot(spec, {}, target).job_hash
    try:
        variables = variables_of(build_graph(read_spec(spec)))
    except codegen.SpecError:  # that target may yet learn to express it
        variables = {}
    for path, variable in sorted(variables.items()):
        identity[f"RETURNN's {path}"] = [variable.name, *variable.order]
    return identity


def later_identity_of(spec):
    """What came after the first release: parts' hashes, and the other settings' jobs."""
    identity = {}
    for target in "torch", "returnn-torch", "minireturnn":
        identity[f"{target} job"] = snapshot(spec, {}, target).job_hash
    job = snapshot(spec, {}, "tensorflow", precision="bfloat16")
    identity["bfloat16 job"] = job.job_hash
    for part in "outputs", "losses", "search":
        with contextlib.suppress(codegen.SpecError):  # the spec lacks that part
            identity[f"hash of {part}"] = codegen.load(spec, only=part).hash
            job = snapshot(spec, {}, "torch", parts=(part,))
            identity[f"job of {part}"] = job.job_hash
    return identity


def runs_in_torch(spec):
    """The others name TensorFlow code."""
    return not spec.stem.startswith("python")


def layout_of(module):
    """Each key of a `state_dict`, with its shape and a digest that shows its order."""
    return {
        key: [list(x.shape), hashlib.sha256(x.numpy().tobytes()).hexdigest()[:8]]
        for key, x in module.state_dict().items()
    }


def results_of(model, inputs, weights_file):
    """A new model's first weights, and what each method gives with those of the file."""
    groups = {"first weights": {p: w.numpy() for p, w in model.parameters().items()}}
    model.load_weights(weights_file)
    groups["call"] = model(**inputs)
    if hasattr(model, "search"):
        groups["search"] = model.search(**inputs, beam_size=BEAM_SIZE)
    if hasattr(model, "losses"):
        for name, loss in model.losses(**inputs).items():
            groups[f"loss {name}"] = {"total": loss.total, "count": loss.count}
    groups["training"] = model(**inputs, training=True)
    weights = model.parameters().items()
    groups["statistics"] = {path: w for path, w in weights if not w.trainable}
    return {
        f"{group}: {name}": np.asarray(value)
        for group, values in groups.items()
        for name, value in values.items()
    }


def new_model(spec):
    return build(spec).Model(seed=SEED)


def vocabulary():
    """The words of the language, one fact for each key."""
    facts = {f"synonym {name}": other for name, other in SYNONYMS.items()}
    facts |= {f"class {n}": [op.arity, *op.positional] for n, op in CLASSES.items()}
    facts |= {f"shorthand {name}": dict(o) for name, o in SHORTHANDS.items()}
    owners = {name: op.options for name, op in CLASSES.items()}
    owners |= {f"{name}()": options for name, options in INITIALIZERS.items()}
    for owner, options in (owners | {"*": COMMON_OPTIONS}).items():
        for name, option in options.items():
            default = (
                "required" if option.default is REQUIRED else _text(option.default)
            )
            facts[f"option {owner}.{name}"] = [default, *sorted(option.kind.keywords)]
            for word in getattr(option.kind, "words", ()):
                if word not in option.kind.keywords:
                    facts[f"keyword {owner}.{name}.{word}"] = "later"
    for file, modules in shipped_modules().items():
        for name, module in modules.items():
            facts[f"module {name}"] = [file, *module.inputs]
            facts |= {f"setting {name}.{key}": "param" for key in module.params}
            facts |= {f"setting {name}.{key}": "dim" for key in module.dims}
    return facts


def released_vocabularies():
    """What each release added. The first release's comes first."""
    later = sorted(STORED.parent.glob("vocabulary_*.json"))
    files = STORED.with_name("vocabulary.json"), *later
    return [json.loads(file.read_bytes()) for file in files]


def _text(default):
    return repr(tuple(default) if isinstance(default, tuple) else default)


def digests(folder):
    return {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.iterdir()
    }
