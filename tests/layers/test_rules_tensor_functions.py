"""The shape rules of reductions, reshaping, slicing and selection."""

import json

import pytest

from codegen import SpecError
from tests.helpers.models import load_text


def load(layer):
    """The network with one layer: an expression, or a mapping."""
    return load_text(f"""
        dims: {{time: dynamic, other: dynamic, heads: 2, feature: 6, twin: 6, vocab: 5}}
        inputs:
          x: {{shape: [batch, time, feature]}}
          y: {{shape: [batch, other, twin]}}
          labels: {{shape: [batch, time], sparse: vocab}}
          n: {{shape: [batch], dtype: int32}}
        network:
          output: {json.dumps(layer)}
    """)


def python(function, **options):
    return {"class": "python", "from": "x", "function": function, **options}


MISTAKES = [
    ("sum(x, axis=batch)", "cannot be the batch dim"),
    ("sum(x, axis=[time, time])", "names a dim twice"),
    ("reduce_any(x)", "expected a bool input, not float32"),
    ("mean(labels)", "holds indices into `vocab`"),
    ("dot(x, y)", "share no dim `feature`"),
    ("dot(x, x, reduce=[time, time])", "names a dim twice"),
    ("expand(x, dim=time)", "has the dim `time` already"),
    ("squeeze(x)", "has no dim of size 1"),
    ("squeeze(x, axis=time)", "only a dim of size 1"),
    ("merge_dims(x, axes=time)", "at least two dims"),
    ("merge_dims(x, axes=[feature, time])", "only the first of `axes` may be dynamic"),
    ("split_dims(x, dims=[-1, -1])", "at most one is -1"),
    ("split_dims(x, dims=[4, -1])", "does not divide `feature=6`"),
    ("split_dims(x, dims=[2, 2])", "multiply to 4"),
    ("split_dims(x, dims=[time, -1])", "it is not static"),
    ("split_dims(x, axis=time, dims=[2, -1])", "number of chunks"),
    ("split_dims(x, dims=[1, 2, 3, 1])", "declare the others"),
    ("copy_dim(x, to=other)", "differ in size or lengths"),
    ("copy_dim(x, axis=feature, to=vocab)", "differ in size or lengths"),
    ("copy_dim(x) + x", "do not match"),
    ("size(batch)", "cannot depend on the size of `batch`"),
    ("range(batch)", "its place in the batch"),
    ("constant(0.5, dtype=int32)", "int32 cannot hold the value 0.5"),
    ("constant([1, 2], shape=[vocab])", "2 values does not fit"),
    ({"class": "variable", "shape": ["time"]}, "only static dims"),
    (
        {"class": "variable", "shape": [], "weight_init": "he_normal"},
        "at least one dim",
    ),
    ("where(x, 1, 2)", "must be bool"),
    ("gather(x, position=0.5)", "must hold whole numbers"),
    ("gather(x, position=-1)", "`last` gives the last frame"),
    ("gather(x, position=6, axis=feature)", "outside `feature=6`"),
    ("cast(x)", "needs `dtype` or `sparse`"),
    ("cast(n, dtype=int64, sparse=vocab)", "labels are int32"),
    ("cast(5, sparse=vocab)", "5 is no label of `vocab=5`"),
    ("one_hot(n)", "holds no labels"),
    ("isin(x, values=1)", "must hold whole numbers"),
    ("slice(x, start=3, stop=3)", "always empty"),
    ("slice(x, start=6, axis=feature)", "always empty"),
    ("slice(x, start=-3, stop=2)", "needs a negative `stop`"),
    ("split(x, index=0)", "either `parts` or `dims`"),
    ("split(x, parts=2, index=2)", "no part 2 among 2"),
    ("split(x, dims=[2, 3], index=0)", "add up to 5"),
    ("split(x, dims=[6, -1], index=0)", "add up to 6"),
    ("split(x, axis=time, parts=2, index=0)", "use `slice`"),
    ("pad(labels, padding=1, value=5)", "5 is no label"),
    ("pad(x, padding=[1, 2, 3])", "not a list of 3"),
    ("window(x, size=7, axis=feature)", "does not fit"),
    ("resize(x, to=batch)", "cannot be the batch dim"),
    ("reverse_sequence(x, axis=batch)", "cannot be the batch dim"),
    ("reverse_sequence(x, axis=other)", "has no dim `other`"),
    ("reverse_sequence(x, lengths=n / 2)", "must hold whole numbers"),
    ("reverse_sequence(x, lengths=labels)", "one number for each row"),
    ("reverse_sequence(x, lengths=2)", "one number for each row"),
    (python("tools:f", shape=["feature"]), "needs the batch dim"),
    (python("tf:abs"), "write `tensorflow:name`"),
    (python("zero_padding:f"), "cannot import a package called `zero_padding`"),
    *(
        (python(name), "expected a function as `package.module:name`")
        for name in ("tools.f", "tools:f()", "a..b:f", "a:b:c", "a:lambda", "a:f\ng")
    ),
]


@pytest.mark.parametrize(("layer", "message"), MISTAKES, ids=str)
def test_a_mistake_is_explained(layer, message):
    with pytest.raises(SpecError) as raised:
        load(layer).render()
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("sum(x)", "reduce_sum(x, axis=[feature])"),
        ("mean(x, axis=[time, feature])", "reduce_mean(x, axis=[feature, time])"),
        ("dot(x, x)", "dot(x, x, reduce=feature)"),
        ("expand(x, dim=heads)", "expand(x, dim=2)"),
        ("split_dims(x, dims=[heads, -1])", "split_dims(x, axis=feature, dims=[2, 3])"),
        ("split(x, parts=3, index=1)", "split(x, dims=[2, heads, -1], index=1)"),
        ("pad(x, padding=1)", "pad(x, padding=[1, 1], value=0.0, axis=time)"),
        ("window(x, size=3, padding=same)", "window(x, size=3, padding=[1, 1])"),
        ("one_hot(labels)", "one_hot(labels, dim=vocab)"),
        ("cast(n, sparse=vocab)", "cast(n, sparse=5, dtype=int32)"),
        ("isin(n, values=[1, 2])", "isin(n, values=[2, 1, 2])"),
        ("x * size(heads)", "x * 2"),
        (python("a:f"), python("a:f", shape=["batch", "time", 6], dtype="float32")),
    ],
    ids=str,
)
def test_spellings_of_one_layer_hash_alike(one, other):
    assert load(one).hash == load(other).hash


def test_only_the_generated_file_imports_a_python_function():
    source = load(python("not_installed.layers:Norm.apply")).render()
    assert "\nimport not_installed.layers\n" in source
    assert "not_installed.layers.Norm.apply(" in source
