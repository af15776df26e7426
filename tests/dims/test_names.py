"""The paths and identifiers of dims, and `netgen dims`."""

import json

import pytest

from codegen import SpecError
from codegen.ir.dim_listing import list_dims
from tests.helpers.command_line import output_of, write_spec
from tests.helpers.models import load_text

HEAD = """\
dims: {time: dynamic, model: 5, twin: 5, a_b_out: 2 * model}
inputs:
  x: {shape: [batch, time, model]}
  y: {shape: [batch, time, twin]}
modules:
  block:
    inputs: [x]
    dims: {wide: 2 * model}
    network:
      hidden: {class: linear, from: x, out_dim: wide}
      output: {class: linear, from: hidden, out_dim: 5}
network:
"""


def made(layers):
    dims = list_dims(load_text(HEAD + layers)._graph)
    return {dim.path: dim.expression for dim in dims if "." in dim.path}


def error_of(layers):
    with pytest.raises(SpecError) as error:
        load_text(HEAD + layers)
    (diagnostic,) = error.value.diagnostics
    return str(diagnostic)


def test_instances_have_their_own_dims_and_a_third_renames_neither():
    two = "  a: {class: block, from: x}\n  output: {class: block, from: a}\n"
    three = two.replace("from: x", "from: first") + "  first: {class: block, from: x}"
    assert list(made(two)) == [
        "a.output.out",
        "a.wide",
        "output.output.out",
        "output.wide",
    ]
    assert made(two).items() < made(three).items()


def test_instances_are_listed_in_their_order():
    paths = [
        p for p in made("  output: {class: block, from: x, repeat: 11}") if "wide" in p
    ]
    assert paths == [f"output.{index}.wide" for index in range(11)]


def test_unused_layers_are_not_listed():
    assert made("  a: {class: block, from: x}\n  output: x") == {}


def test_declared_dims_of_one_size_do_not_match():
    assert "`model` and `twin` are different dims" in error_of("  output: x + y")


def test_equal_dims_keep_their_own_paths():
    assert made("""
      a: pool(x, mode=max, size=2)
      output: a + pool(x, mode=average, size=2)
    """) == {"a.time": "time // 2", "output.pool.time": "time // 2"}


@pytest.mark.parametrize(
    "expression, calls",
    [
        ("last(pool(x, %s)) + last(pool(z, %s))", ["pool_x", "pool_z"]),
        ("last(pool(x, %s)) + last(pool(2 * relu(x), %s))", ["pool_relu_x", "pool_x"]),
        ("relu(pool(pool(x, %s), %s))", ["pool_pool_x", "pool_x"]),
        ("last(pool(z.inner, %s)) + last(pool(z, %s))", ["pool_z", "pool_z_inner"]),
    ],
)
def test_two_calls_of_one_function_are_named_by_their_operands(expression, calls):
    layers = "  z: {class: subnetwork, network: {inner: x, output: -inner}}\n  output: "
    layers += expression % ("mode=max, size=2", "mode=max, size=3")
    assert list(made(layers)) == [f"output.{call}.time" for call in calls]
    assert "max_pool(" in load_text(HEAD + layers).render()


def test_two_calls_on_one_operand_may_make_only_equal_dims():
    layers = (
        "  output: last(pool(x, mode=max, size=2)) + last(pool(x, mode=mean, size=%d))"
    )
    assert list(made(layers % 2)) == ["output.pool_x.time"]
    message = error_of(layers % 3)
    assert "both be called `output.pool_x.time`" in message
    assert "a layer of its own" in message


def test_two_paths_with_one_identifier_are_refused_with_both_positions():
    message = error_of("  a_b: {class: linear, from: x, out_dim: 7}\n  output: a_b")
    assert "`a_b.out` and `a_b_out` both have the identifier `a_b_out_dim`" in message
    assert "spec.yaml:13:3: error" in message
    assert "spec.yaml:1:42" in message


def test_the_command_lists_a_table_or_json(tmp_path):
    spec = write_spec(tmp_path, HEAD + "  output: pool(x, mode=max, size=2)")
    records = json.loads(output_of("dims", spec, "--json", "--set", "model=4"))
    assert list(records[0]) == ["path", "identifier", "size", "dynamic", "expression"]
    assert [tuple(record.values()) for record in records] == [
        ("batch", "batch_dim", None, True, "batch"),
        ("a_b_out", "a_b_out_dim", 8, False, "2 * model"),
        ("model", "model_dim", 4, False, "4"),
        ("time", "time_dim", None, True, "time"),
        ("twin", "twin_dim", 5, False, "5"),
        ("output.time", "output_time_dim", None, True, "time // 2"),
    ]
    table = output_of("dims", spec.name, cwd=tmp_path).decode().splitlines()
    assert [table[0], table[-1]] == [
        "path         identifier       size     expression  made at",
        "output.time  output_time_dim  dynamic  time // 2   model.yaml:13:11",
    ]
