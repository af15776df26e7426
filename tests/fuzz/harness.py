"""What the fuzzers of specs, expressions and `--set` share. They need `atheris`.

    python -m tests.fuzz.specs FOLDER [-max_total_time=600 and other libFuzzer flags]

FOLDER keeps the corpus. A run goes on after a failure, and leaves an input and a
traceback there, as `failure-*`, for each place that failed. `SpecError` is no failure.
"""

import sys
import traceback
from contextlib import suppress
from pathlib import Path

import atheris

from tests.helpers.paths import ROOT

with atheris.instrument_imports(include=["codegen"]):
    import codegen.returnn.target
    import codegen.targets.tensorflow
    from codegen.layers import CLASSES
    from codegen.network import load_bytes

_SYNTAX = """
prev: base: ** // == <= != and or not true null inf dynamic batch time 1e308 -1 0.5 0
2147483647 size( length( dim_of( sqrt( <<: &a *a --- repeat shared from class network
weights_of checkpoint_name trainable then else include modules params dims outputs losses
""".split()


def compile_spec(data, folder=ROOT / "golden", params=None):
    """All that netgen does with a spec. The result must be valid Python."""
    try:
        network = load_bytes(data, "fuzz.yaml", folder, params)
        assert network.hash and all(map(str, network.warnings))
        compile(network.render(xla=len(data) % 2 == 1), "model.py", "exec")
        compile(network.render("returnn"), "returnn.config", "exec")
    except codegen.SpecError as error:
        assert str(error)


def fuzz(test, seeds, mutator=None):
    """Calls `test(data)` on what libFuzzer makes of `seeds`."""
    folder = Path(sys.argv[1])
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed{number}").write_bytes(seed)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in words()))

    def keep_failures(data):
        try:
            test(data)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            name = f"failure-{Path(frame.filename).stem}-{frame.lineno}"
            with suppress(FileExistsError), (folder / name).open("xb") as file:
                file.write(data)
                (folder / f"{name}.txt").write_text(traceback.format_exc())

    flags = [f"-dict={folder}/words", f"-artifact_prefix={folder}/", "-timeout=60"]
    options = {"custom_mutator": mutator} if mutator else {}
    arguments = [sys.argv[0], str(corpus), *flags, *sys.argv[2:]]
    atheris.Setup(arguments, keep_failures, **options)
    atheris.Fuzz()


def words():
    options = {option for op in CLASSES.values() for option in op.options}
    calls = [f"{name}(" for name in CLASSES]
    return sorted({*_SYNTAX, *CLASSES, *calls, *(f"{o}=" for o in options), *options})
