"""netgen's side of each comparison."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

import yaml

import codegen
from benchmarks.models import cases
from benchmarks.models.cases import Arrays, Work
from benchmarks.models.steps import (
    compiled,
    forward_and_backward,
    training_step,
    work_of,
)

GOLDEN = Path(__file__).parents[2] / "golden"
BLSTM = f"""\
dims: {{time: dynamic, hidden: {cases.HIDDEN}}}
inputs: {{x: {{shape: [batch, time, hidden]}}}}
network:
  fw: {{class: lstm, from: x, out_dim: hidden}}
  bw: {{class: lstm, from: x, out_dim: hidden, direction: -1}}
  output: concat(fw, bw)
"""


def blstm(xla: bool = False, as_first_layer: bool = False) -> Work:
    batch = cases.blstm_batch(120 if as_first_layer else 0)
    return _encoding(yaml.safe_load(BLSTM), batch, xla, as_first_layer)


def conformer_block(xla: bool = False, precision: str = "float32") -> Work:
    golden = _golden("conformer")
    del golden["modules"]["subsampling"]
    spec = {
        "params": {"drop": 0.0},
        "dims": {d: golden["dims"][d] for d in ("time", "model", "heads", "ff")},
        "inputs": {"x": {"shape": ["batch", "time", "model"]}},
        "modules": golden["modules"],
        "network": {"output": {"class": "conformer_block", "from": "x"}},
    }
    return _encoding(spec, cases.conformer_batch(), xla, precision=precision)


def transformer_training(xla: bool = False, precision: str = "float32") -> Work:
    spec = _golden("transformer")
    spec["params"] = {"num_layers": cases.TRANSFORMER_LAYERS, "drop": 0.0}
    return _training(spec, cases.translation_batch(), xla, precision)


def transformer_search(steps: int, xla: bool = False) -> Work:
    spec = _golden("transformer")
    spec["params"]["num_layers"] = cases.TRANSFORMER_LAYERS
    spec["network"]["decoder"]["network"]["output"]["max_steps"] = steps
    work = _search(spec, cases.sentence(), xla)
    assert work.results["lens"].min() == steps, "the search ended early"
    return work


def decoder_training(xla: bool = False) -> Work:
    return _training(_golden("attention_decoder"), cases.speech_batch(), xla)


def decoder_search(xla: bool = False) -> Work:
    return _search(_golden("attention_decoder"), cases.utterances(), xla)


def _golden(name: str) -> Any:
    return yaml.safe_load((GOLDEN / f"{name}.yaml").read_bytes())


def _model(spec: Arrays, xla: bool, precision: str = "float32") -> tuple[Any, Arrays]:
    """The model, and its trainable weights by path."""
    with tempfile.TemporaryDirectory() as folder:
        path, source = Path(folder, "spec.yaml"), Path(folder, "model.py")
        path.write_text(yaml.safe_dump(spec), encoding="utf-8")
        code = codegen.load(path).render(xla=xla, precision=precision)
        source.write_text(code, encoding="utf-8")
        model = runpy.run_path(str(source))["Model"]()
    for name, weight in model.parameters().items():
        weight.assign(cases.weight(name, weight.shape))
    return model, {name: w for name, w in model.parameters().items() if w.trainable}


def _encoding(
    spec: Arrays,
    batch: Arrays,
    xla: bool,
    as_first_layer: bool = False,
    precision: str = "float32",
) -> Work:
    model, weights = _model(spec, xla, precision)

    def forward(batch: Arrays) -> Any:
        return model(**batch, training=True)["output"]

    return work_of(
        compiled(forward_and_backward(forward, weights, as_first_layer), batch, xla)
    )


def _training(
    spec: Arrays, batch: Arrays, xla: bool, precision: str = "float32"
) -> Work:
    model, weights = _model(spec, xla, precision)

    def objective(batch: Arrays) -> Any:
        loss = model.losses(**batch, training=True)["ce"]
        return loss.total / loss.count

    return work_of(compiled(training_step(objective, weights), batch, xla))


def _search(spec: Arrays, batch: Arrays, xla: bool) -> Work:
    model, _ = _model(spec, xla)
    run = compiled(lambda x: model.search(**x, beam_size=cases.BEAM), batch, xla)
    found = work_of(run).results
    best = {"labels": found["decoder"][:, 0], "lens": found["decoder_lens"][:, 0]}
    return Work(run, best | {"scores": found["decoder_scores"]})
