"""`python -m tests.format_1.freeze` stores each model that is not stored yet.

With a version as its argument, it also stores the words that this release adds.
It never writes over a file: what is stored is what users have.
"""

import json
import sys

import numpy as np

from codegen.spec import read_spec
from codegen.spec.flattening import flatten, to_yaml, with_values
from tests.conformance.batches import Batches
from tests.conformance.entry import all_entries, all_loss_entries
from tests.format_1 import stored
from tests.format_1.stored import STORED
from tests.helpers.models import build, randomize_weights
from tests.helpers.paths import GOLDEN
from tests.targets.tensorflow.training.tiny_goldens import TINY


def models():
    """Each one's name, spec and inputs."""
    for entry in all_entries() + all_loss_entries():
        batches = Batches(entry)
        yield entry.name, entry.spec, batches.arguments(batches.rows, spare=1, fill=9)
    for name, (params, batch) in TINY.items():
        tree = with_values(flatten(read_spec(GOLDEN / f"{name}.yaml")), params)
        yield f"tiny_{name}", to_yaml(tree), batch


def freeze(name, text, inputs):
    spec = STORED / f"{name}.yaml"
    spec.write_text(text, encoding="utf-8")
    weights, model = spec.with_suffix(".weights.npz"), stored.new_model(spec)
    randomize_weights(model.parameters())
    for weight in model.parameters().values():
        if not weight.trainable:  # a variance must be positive
            weight.assign(abs(weight))
    model.save_weights(weights)
    results = stored.results_of(stored.new_model(spec), inputs, weights)
    given = {f"input: {key}": x for key, x in inputs.items()}
    np.savez_compressed(spec.with_suffix(".results.npz"), **given, **results)
    write_json(spec.with_suffix(".json"), stored.identity_of(spec))


def write_json(path, facts):
    lines = [f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in facts.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def freeze_later_facts(spec):
    """Those that the first release did not have, in files of their own."""
    if not (path := spec.with_suffix(".later.json")).exists():
        write_json(path, stored.later_identity_of(spec))
    path = spec.with_suffix(".state_dict.json")
    if stored.runs_in_torch(spec) and not path.exists():
        module = build(spec, target="torch").Model()
        module.load_weights(spec.with_suffix(".weights.npz"))
        write_json(path, stored.layout_of(module))


def freeze_vocabulary(release):
    known = set().union(*stored.released_vocabularies())
    added = {k: fact for k, fact in stored.vocabulary().items() if k not in known}
    path = STORED.with_name(f"vocabulary_{release}.json")
    if added and path.exists():
        sys.exit(f"{path.name} is released, and lacks {', '.join(added)}")
    if added:
        write_json(path, dict(sorted(added.items())))


if __name__ == "__main__":
    for name, text, inputs in models():
        if not (STORED / f"{name}.json").exists():
            freeze(name, text, inputs)
            print(f"stored {name}")
    for spec in sorted(STORED.glob("*.yaml")):
        freeze_later_facts(spec)
    if sys.argv[1:]:
        freeze_vocabulary(*sys.argv[1:])
