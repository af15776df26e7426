"""Sisyphus builds its graph in many threads, and each must get its own model."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import codegen
from codegen.jobs.identity import snapshot
from tests.helpers.paths import GOLDEN

SIZES = range(100, 132)


def in_threads(function):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(16) as pool:
            return list(pool.map(function, SIZES))
    finally:
        sys.setswitchinterval(interval)


def test_ids_of_jobs():
    def job_hash(size):
        params = {"vocab": size, "num_layers": 1 + size % 2}
        return snapshot(GOLDEN / "conformer.yaml", params, "tensorflow", False).job_hash

    assert in_threads(job_hash) == list(map(job_hash, SIZES))
    assert gc.isenabled()


@pytest.mark.parametrize("target", ["tensorflow", "returnn"])
def test_loading_and_rendering(target):
    shared = codegen.load(GOLDEN / "lm_fusion.yaml")

    def render(size):
        own = codegen.load(GOLDEN / "attention_decoder.yaml", {"vocab": size})
        return (shared if size % 2 else own).render(target=target)

    assert in_threads(render) == list(map(render, SIZES))
