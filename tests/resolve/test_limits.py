"""Very long, deep or wide specs work, or are refused by a limit. None overflows."""

import re

import pytest

import codegen
from benchmarks.long_chain import LINKS, chain
from codegen.dims.dim import MAX_SIZE
from codegen.infer.states import MAX_RANK
from codegen.planning.streaming import masks, periodic
from codegen.resolve.arithmetic import MAX_NUMBER
from codegen.resolve.options import MAX_FORMULA_DEPTH
from codegen.spec import limits
from tests.helpers.models import load_text
from tests.helpers.paths import ROOT

HEAD = """\
dims: {time: dynamic, one: 1, feature: 3}
inputs: {x: {shape: [batch, time, feature]}}
"""


def spec(output, extra=""):
    return f"{HEAD}{extra}\nnetwork:\n  output: {output}\n"


def linear(out_dim):
    return f'{{class: linear, from: x, out_dim: "{out_dim}"}}'


def definitions(first, link, count):
    links = (f"p{i + 1}: '{link.replace('P', f'p{i}')}'" for i in range(count))
    return f"{{p0: '{first}', {', '.join(links)}}}"


def modules(count, *classes):
    """Modules m0, m1, ..., each with an instance of each of `classes(number)`."""
    lines = ["modules:", f"  m{count}: {{inputs: [x], network: {{output: x + 1}}}}"]
    for number in range(count):
        used = [inner for choose in classes for inner in choose(number)]
        layers = [f"n{i}: {{class: m{inner}, from: x}}" for i, inner in enumerate(used)]
        network = f"{{{', '.join(layers)}, output: n0}}"
        lines.append(f"  m{number}: {{inputs: [x], network: {network}}}")
    return "\n".join(lines)


def nested(depth, options=""):
    opening = f"{{class: subnetwork{options}, network: {{output: "
    return opening * depth + "relu(x)" + "}}" * depth


def with_module_params(params, output):
    block = f"{{inputs: [x], params: {params}, network: {{output: {output}}}}}"
    return spec("{class: block, from: x}", f"modules: {{block: {block}}}")


WORKING = {
    "sum of layers": spec(" + ".join(["x"] * 10_000)),
    "sum in an option": spec(linear(" + ".join(["1"] * 10_000))),
    "sum of dims": spec(linear(" + ".join(["feature"] * 10_000))),
    "sum that waits": spec(linear(" + ".join(["dim_of(x)"] + ["1"] * 9_000))),
    "doubling that waits": with_module_params(
        definitions("size(dim_of(x))", "max(P, P)", 50), "x * p50"
    ),
    "nested calls": spec("relu(" * 99 + "x" + ")" * 99),
    "nested signs": spec("-" * 99 + "x"),
    "nested calls in an option": spec(linear("abs(" * 99 + "2" + ")" * 99)),
    "nested subnetworks": spec(nested(39)),
    "nested repeats": spec(nested(19, ", repeat: 1, from: x")),
    "nested modules": spec("{class: m0, from: x}", modules(38, lambda n: [n + 1])),
    "wide concat": spec(f"concat({', '.join(['x'] * 1_000)})"),
    "long repeat": spec("{class: linear, from: x, out_dim: feature, repeat: 2000}"),
    "chain of pools": spec(
        "{class: pool, from: x, mode: max, size: 2, stride: 1, repeat: 1200}"
    ),
    "chain of layers": chain(LINKS["layers"], 2_000),
}
REFUSED = {
    "modules that all contain each other": (
        spec("{class: m0, from: x}", modules(12, lambda n: set(range(12)) - {n})),
        "contains itself",
    ),
    "nested modules": (
        spec("{class: m0, from: x}", modules(60, lambda n: [n + 1])),
        "limit of 40 levels",
    ),
    "chain of params": (
        spec("x", "params: " + definitions("p2000", "P + 1", 2000)),
        "limit of 120 levels",
    ),
    "chain of nested params": (
        spec("x", "params: " + definitions("p45", "[" * 90 + "P" + "]" * 90, 45)),
        "limit of 120 levels",
    ),
    "squared dims": (
        spec(linear("p40"), "params: " + definitions("one", "P * P", 40)),
        "limit of 100 operators",
    ),
    "sum of lengths": (
        spec("x", f"params: {{longer: time{' + 1' * 9_000}}}"),
        "limit of 100 operators",
    ),
    "tower of powers": (spec("x * 9 ** 9 ** 9 ** 9"), "limit of about 1e308"),
    "doubling lists": (
        spec("x", "params: " + definitions("1", "[P, P]", 50)),
        "limit of 10,000 items",
    ),
    "lists in lists": (
        spec("x", "params: " + definitions("1", "[" * 60 + "P" + "]" * 60, 2)),
        "limit of 10,000 items and 100 levels",
    ),
    "unknown layers": (
        spec("x") + "".join(f"  a{n}: b{n}\n" for n in range(300)),
        "limit of 200 errors",
    ),
    "long name": (spec("x") + f"  {'a' * 256}: x", "limit of 255 characters"),
    "bad names": (
        spec("x") + "".join(f"  {n}: x\n" for n in range(300)),
        "limit of 200 errors",
    ),
}
TOO_LARGE = {
    "doubling modules": spec(
        "{class: m0, from: x}", modules(30, lambda n: [n + 1] * 2)
    ),
    "repeated repeats": spec(nested(3, ", repeat: 10000, from: x")),
    "repeats that a module's param counts": spec(
        "{class: m, from: x, n: 1000, repeat: 1000}",
        "modules: {m: {inputs: [x], params: {n: 1}, network: "
        "{output: {class: relu, from: x, repeat: n}}}}",
    ),
    "repeated expression": spec(
        "{class: subnetwork, "
        f"from: x, repeat: 1000, network: {{output: x{' + x' * 999}}}}}"
    ),
    "repeated mistakes": spec("{class: relu, from: x, a: 1, b: 1, repeat: 3000}"),
    "repeated operands": spec(
        f"{{class: concat, from: [{', '.join(['x'] * 1000)}], repeat: 1000}}"
    ),
    "repeated option": spec(
        f"{{class: linear, from: x, repeat: 1000, out_dim: dim_of(x){' + 1' * 999}}}"
    ),
}
DOCUMENTED = {
    "Bytes of a spec with its includes": limits.MAX_FILE_BYTES,
    "Tokens of a spec with its includes": limits.MAX_TOKENS,
    "Tokens that one file's aliases stand for": limits.MAX_ALIAS_EXPANSION,
    "Levels of nesting in a file, an expression or a list": limits.MAX_NESTING,
    "Included files": limits.MAX_INCLUDES,
    "Terms of an expression": limits.MAX_EXPRESSION_TERMS,
    "Characters of a number": limits.MAX_NUMBER_LENGTH,
    "Characters of a name": limits.MAX_NAME_LENGTH,
    "Items of a list": limits.MAX_LIST_ITEMS,
    "Levels of params and dims that use one another": limits.MAX_EVALUATION_DEPTH,
    "Levels of a formula in an option": MAX_FORMULA_DEPTH,
    "A whole number in arithmetic": MAX_NUMBER - 1,
    "The size of a dim": MAX_SIZE,
    "Operators in the arithmetic of one dim": limits.MAX_DIM_OPERATORS,
    "Dims of a tensor": MAX_RANK,
    "`repeat`": limits.MAX_REPEAT,
    "Levels of modules, repeats, loops and branches": limits.MAX_SCOPE_DEPTH,
    "Layers, with all instances written out": limits.MAX_LAYERS,
    "Their operations and operands": limits.MAX_OPERATIONS,
    "Terms of their options": limits.MAX_EVALUATED_TERMS,
    "Errors that one run reports": limits.MAX_ERRORS,
    "Frames until a stream's pattern of delays repeats": periodic.MOST_FRAMES,
    "Ranges of keys that are tried to find how far a `mask` looks": masks._MOST_TRIES,
    "Repeats of errors": limits.MAX_REPEATED_ERRORS,
}


@pytest.mark.parametrize("name", WORKING)
def test_a_large_spec_renders_and_compiles(name):
    source = load_text(WORKING[name]).render()
    assert "Model" in compile(source, "model.py", "exec").co_names


@pytest.mark.parametrize("name", REFUSED)
def test_a_limit_is_named(name):
    text, message = REFUSED[name]
    with pytest.raises(codegen.SpecError, match=message):
        load_text(text)


@pytest.mark.parametrize("name", TOO_LARGE)
def test_expansion_stops_at_a_limit(name, monkeypatch):
    monkeypatch.setattr("codegen.spec.limits.MAX_LAYERS", 5_000)
    monkeypatch.setattr("codegen.spec.limits.MAX_OPERATIONS", 20_000)
    monkeypatch.setattr("codegen.spec.limits.MAX_EVALUATED_TERMS", 20_000)
    monkeypatch.setattr("codegen.spec.limits.MAX_REPEATED_ERRORS", 5_000)
    with pytest.raises(codegen.SpecError, match="past the limit of (5|20),000"):
        load_text(TOO_LARGE[name])


@pytest.mark.parametrize(
    "name", ["doubling modules", "repeated repeats", "repeated expression"]
)
def test_what_can_be_counted_is_refused_before_it_is_written_out(name, monkeypatch):
    monkeypatch.delattr("codegen.ir.nodes.Graph.add")
    with pytest.raises(codegen.SpecError, match="past the limit"):
        load_text(TOO_LARGE[name])


def test_the_docs_state_each_limit():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (.*?) \| ([\d,]+) \|", page, re.MULTILINE)
    assert {what: int(number.replace(",", "")) for what, number in rows} == DOCUMENTED
    declared = {value for name, value in vars(limits).items() if name.isupper()}
    assert declared <= set(DOCUMENTED.values())
