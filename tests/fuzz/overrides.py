"""Fuzzes `--set`, with one argument on each line. See `harness.py`."""

import os
import re

from tests.fuzz.harness import ROOT, compile_spec, fuzz

SPEC = b"""\
params: {drop: 0.1, act: relu, cell: lstm, n: 2, sizes: [2], mode: max, on: true,
         file: w, init: zeros, scale: 2 * n}
dims: {time: dynamic, model: 4, hidden: 2 * model}
inputs: {x: {shape: [batch, time, model]}}
modules:
  block:
    inputs: [x]
    params: {rate: drop}
    network:
      h: {class: linear, from: x, out_dim: hidden, activation: act, bias: on}
      output: dropout(h, rate=rate) * scale
network:
  a: {class: block, from: x, repeat: n, checkpoint_name: file}
  b: {class: cell, from: a, out_dim: hidden, trainable: on}
  c: {class: linear, from: b, out_dim: 3, bias_init: init}
  output: {class: pool, from: act(c), mode: mode, size: sizes}
"""
SEEDS = (
    b"drop=1e-2\nact=gelu",
    b"cell=gru\nn=1\non=false",
    b"sizes=[3]\nmode=avg",
    b"file='a.b'\nscale=sqrt(size(model))",
    b"init=normal(stddev=0.1)",
    b"hidden=dim_of(x) + 1\ntime=7",
    b"model=dynamic\nscale={a: &a [1], b: *a}",
)


def seeds():
    goldens = b"".join(path.read_bytes() for path in sorted(ROOT.glob("golden/*.yaml")))
    values = sorted(set(re.findall(rb"\w+: ([^,{}\n]+)[,}]", goldens)))
    return [*SEEDS, *(b"scale=" + value for value in values[::4])]


def compile_with_overrides(data):
    arguments = (os.fsdecode(line).partition("=") for line in data.split(b"\n"))
    compile_spec(SPEC, params={name: value for name, _, value in arguments})


if __name__ == "__main__":
    fuzz(compile_with_overrides, seeds())
