"""A job that streams has an id of its own, which follows the axis and not its name."""

import pytest

import codegen
from codegen.jobs.identity import snapshot


def spec_with(first, second):
    return {
        "dims": {first: "dynamic", second: "dynamic"},
        "inputs": {"x": {"shape": ["batch", first]}, "y": {"shape": ["batch", second]}},
        "network": {"output": "cumsum(x)", "other": "cumsum(y)"},
        "outputs": ["output", "other"],
    }


def id_of(spec, stream):
    return snapshot(spec, {}, "torch", stream=stream).job_hash


def test_the_id_follows_the_axis():
    spec, swapped = spec_with("time", "steps"), spec_with("steps", "time")
    assert len({id_of(spec, stream) for stream in (None, "time", "steps")}) == 3
    assert id_of(spec, None) == id_of(swapped, None)
    assert id_of(spec, "time") == id_of(swapped, "steps")


def test_an_unknown_dim_is_an_error_when_the_job_is_made():
    with pytest.raises(codegen.SpecError, match="cannot stream `frames`"):
        id_of(spec_with("time", "steps"), "frames")
