"""Fuzzes an expression, at each kind of place that takes one. See `harness.py`."""

import json
import re

from tests.fuzz.harness import ROOT, compile_spec, fuzz

HEAD = """\
params: {drop: 0.1, act: relu}
dims: {time: dynamic, model: 4, heads: 2, labels: 5}
inputs:
  x: {shape: [batch, time, model]}
  y: {shape: [batch, time], sparse: labels}
  z: {shape: [batch]}
"""
PLACES = (
    "network: {output: HERE}",
    "network: {output: {class: linear, from: x, out_dim: HERE}}",
    "network: {output: {class: dropout, from: x, rate: HERE}}",
    """network: {output: {class: rec, axis: time, network: {
         t: {class: rec_unstack, from: "base:x"},
         h: {class: eval, expr: HERE, initial: 0}, output: t + h}}}""",
    """network: {output: {class: if_else, cond: z > 0,
         then: {output: HERE}, else: {output: x}}}""",
)
EXPRESSIONS = (
    "x + 0.5 * -x ** 2 // 3 % z",
    "where(0 < x <= 1 and not y == 2, x, z)",
    "2 * dim_of(x) + heads",
    "floor(sqrt(size(model))) / max(8, 1e1)",
    "tanh(prev:h + t)",
    "concat(act(x), softmax(x, axis=time))",
    "x / cast(length(x), dtype=float32)",
    "pool(x, mode=max, size=[2], padding=same)",
)


def seeds():
    goldens = "".join(path.read_text() for path in sorted(ROOT.glob("golden/*.yaml")))
    calls = {re.sub(r"\([\w:.]+", "(x", c) for c in re.findall(r"\w+\(.*\)", goldens)}
    yield from (b"\0" + call.encode() for call in sorted(calls))
    for place in range(len(PLACES)):
        yield from (bytes([place]) + text.encode() for text in EXPRESSIONS)


def compile_expression(data):
    """The first byte picks the place."""
    if data:
        text = json.dumps(data[1:].decode(errors="ignore"), ensure_ascii=False)
        place = PLACES[data[0] % len(PLACES)]
        compile_spec((HEAD + place.replace("HERE", text)).encode())


if __name__ == "__main__":
    fuzz(compile_expression, seeds())
