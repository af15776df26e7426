"""YAML as a spec reads it: scalars, positions, anchors, encodings and common slips."""

from __future__ import annotations

import gc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codegen.diagnostics import SpecError
from codegen.spec import limits
from codegen.spec.syntax import Operation
from tests.spec.spec_helpers import NETWORK, parse, place, problem, refusal, show, value


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("1e-3", "0.001"),
        ("'1e-3'", "0.001"),
        ("010", "10"),
        ("1:30", "<1:30>"),
        ("[no, on, y, NO]", "[no, on, y, NO]"),
        ("[true, True, false, False]", "[True, True, False, False]"),
        ("[null, ~]", "[None, None]"),
        ("", "None"),
        ("[inf, .inf, -inf, -.inf]", "[inf, inf, -inf, -inf]"),
        ("\"'a b'\"", "'a b'"),
        ("any text at all", "<any text at all>"),
        ("{class: normal, scale: 2 * s}", "{class: normal, scale: (2 * s)}"),
        ("[{base: 2}, prev:h]", "[{base: 2}, prev:h]"),
        ("{a: b, c: , d: e}", "{a: b, c: None, d: e}"),
    ],
)
def test_value(text: str, tree: str) -> None:
    assert show(value(text)) == tree


@pytest.mark.parametrize(
    "text",
    [
        "é  + Z",
        '"a + Z"',
        "&anchor a + Z",
        "&anchor 'a + Z'",
        "'f(''s'') + Z + b'",
        '"\\u00e9 +\\tZ\\n + f(\\"s\\")"',
        '"a + \\\n    Z + \\\n    b"',
        "a +\n\n     Z\n    + b",
        "> # a + b\n    a +\n    Z + b\n\n  # the end\n  q: 1",
        "|-\n    a +\n      Z",
    ],
)
def test_a_name_inside_a_scalar_has_its_own_position(text: str) -> None:
    node = value(text)
    while show(node) != "Z":
        assert isinstance(node, Operation)
        [node] = [operand for operand in node.operands if "Z" in show(operand)]
    source, line, column = node.position
    assert source.lines[line - 1][column - 1] == "Z"


_CLEAN = "network:  # größe\n  größe: x + y\n"


@pytest.mark.parametrize(
    "data",
    [
        _CLEAN.encode(),
        _CLEAN.encode("utf-8-sig"),
        _CLEAN.encode("utf-16"),
        ("\ufeff" + _CLEAN).encode("utf-16-be"),
        _CLEAN.replace("\n", "  \r\n").encode(),
        (_CLEAN + "...\n").encode(),
        (_CLEAN + "---\n").encode(),
    ],
    ids=["plain", "bom", "utf-16", "big-endian", "crlf", "end", "separator"],
)
def test_ordinary_files_read_alike(data: bytes) -> None:
    total = parse(data).network.layers["größe"].options["expr"].value
    assert show(total) == "(x + y)"
    assert total.position.excerpt() == ["    größe: x + y", "             ^"]


def test_an_accent_has_one_spelling() -> None:
    assert list(parse("network: {e\u0301: x}").network.layers) == ["é"]


def test_own_keys_beat_merged_ones_and_earlier_merges_beat_later() -> None:
    layers = parse(
        "---\n"
        "network:\n"
        "  a: &a {class: linear, from: x, out_dim: 1}\n"
        "  b: &b {class: lstm, out_dim: 2, bias: false}\n"
        "  c: {from: y, <<: [*a, *b]}\n"
    ).network.layers
    options = {key: entry.text for key, entry in layers["c"].options.items()}
    assert layers["c"].class_name == "linear"
    assert options == {"from": "y", "out_dim": "1", "bias": "false"}


def test_each_use_of_an_alias_is_its_own_expression() -> None:
    layers = parse("network: {a: &d dropout(x), b: *d}").network.layers
    assert layers["a"].options["expr"].value is not layers["b"].options["expr"].value


def test_a_repeated_key_names_both_lines() -> None:
    text = str(problem("network:\n  a: x\n  a: y\n"))
    assert "net.yaml:3:3" in text and "net.yaml:2:3" in text


@pytest.mark.parametrize(
    ("layer", "said"),
    [
        ("{class: copy, from: f(x, rate=1)}", 'quote it: "f(x, rate=1)"'),
        ("{from: f(x, y, y), class: copy}", 'quote it: "f(x, y, y)"'),
        ("{class: copy, from: [a, f(x, g(y, 1)), b]}", 'quote it: "f(x, g(y, 1))"'),
        ("{class: copy, from: a, b}", "make it a list: [a, b]"),
        ("{class: copy, from: “f(x, y)”}", "typographic"),
        ("{class: copy, from: 0,1}", "write `0.1` for one number"),
        ("{class:\xa0copy, from: x}", "non-breaking space"),
        ("{class: copy, from: [x, prev: h]}", "write `prev:h`"),
        ("\n    class: copy\n    from:\n    - x + base: h", "write `x + base:h`"),
        ("{Class: copy, from: x}", "did you mean `class`?"),
        ("{class: “copy”}", "typographic"),
        ("{“class”: copy}", "typographic"),
    ],
)
def test_a_slip_costs_one_message_and_one_layer(layer: str, said: str) -> None:
    text = f"network:\n  bad: {layer}\n  good: x\n"
    assert said in str(problem(text))
    classes = [each.class_name for each in parse(text).network.layers.values()]
    assert classes == [None, "eval"]


def test_a_missing_space_costs_one_message_and_no_layer() -> None:
    text = "network:\n  bad: {class:copy, from: x}\n"
    assert "space after its colon" in str(problem(text))
    assert parse(text).network.layers["bad"].class_name == "copy"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("network: {a: !!python/name:os.getcwd x}", "tags"),
        ("network: {[a]: x, b: x}", "a key must be a name"),
    ],
)
def test_yaml_that_a_spec_has_no_use_for(text: str, said: str) -> None:
    assert said in problem(text).message


@pytest.mark.parametrize(
    ("text", "where", "said"),
    [
        ("network:\n\ta: x\n", (2, 1), "indent with spaces"),
        ("network:\n  a: x\n\tb: x\n", (3, 1), "indent with spaces"),
        ("```yaml\nnetwork: {a: x}\n```\n", (1, 1), "Markdown fence"),
        ("network:\n  a: {from: x rate: 1}\n", (2, 19), "a comma before `rate`"),
        ("network:\n  a:\xa0x\n  b: x\n", (2, 5), "non-breaking space"),
        ("network:\n  a: x\n  b:\xa0x\n  c: x\n", (3, 5), "non-breaking space"),
        ("network:\n  a: prev: h\n", (2, 10), "without a space"),
        ("network:\n  a: {from: prev: h}\n", (2, 17), "without a space"),
        ("network:\n  a: {from: f(x, axes=[b, c])}\n", (2, 23), "quote it"),
        ("network:\n  a: x\n   b: x\n", (3, 5), "indentation"),
        ("network: {a: x\n", (1, 10), "never closed"),
        (NETWORK + "---\n" + NETWORK, (2, 1), "second YAML document"),
        ("network: *missing", (1, 10), "no anchor"),
        ("network: &loop {a: *loop}", (1, 20), "no anchor"),
        ("network: {<<: x}", (1, 15), "merges mappings"),
        ("", (1, 1), "found nothing"),
        ("network: !<%ed%a0%80> x", (1, 1), "tags"),
        ("- a", (1, 1), "found a list"),
        ('{"fw": {"class": "rec", "from": "data"}}', (1, 1), "RETURNN"),
        ('n = 1\nnetwork = {\n  "fw": {"class": "rec"},\n}\n', (2, 1), "RETURNN"),
        ("network = dict(fw=fw)", (1, 1), "RETURNN"),
        (b"network:\n  a: \xff\n", (2, 6), "UTF-8"),
    ],
)
def test_unreadable(text: str | bytes, where: tuple[int, int], said: str) -> None:
    diagnostic = refusal(text)
    assert said in str(diagnostic)
    assert place(diagnostic) == where


def _aliases(count: int, template: str) -> str:
    lines = [f"a{i + 1}: &a{i + 1} {template.format(f'*a{i}')}" for i in range(count)]
    return "\n".join(["a0: &a0 {x: x}", *lines])


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#" * limits.MAX_FILE_BYTES + "\n", "size limit"),
        ("x+" * limits.MAX_TOKENS, "size limit of 200,000 tokens"),
        ("[" * 100_000, "nesting limit"),
        (_aliases(200, "[{0}]"), "nesting limit"),
        (_aliases(40, "[{0}, {0}]"), "expansion limit"),
        (_aliases(40, "{{<<: [{0}, {0}]}}"), "expansion limit"),
    ],
    ids=["size", "tokens", "nesting", "nesting by aliases", "aliases", "merges"],
)
def test_limit(text: str, limit: str) -> None:
    assert limit in refusal(text).message


def test_both_nesting_limits_together_fit_the_stack() -> None:
    levels = limits.MAX_NESTING - 2
    call = "f(" * limits.MAX_NESTING + "x" + ")" * limits.MAX_NESTING
    assert parse(
        f"{NETWORK}params: {{p: {'{a: ' * levels}{call}{'}' * levels}}}"
    ).params


def test_a_refusal_leaves_the_collector_running() -> None:
    refusal("[")
    assert gc.isenabled()


_KEYS = st.sampled_from(
    "network then class from inputs shape dtype sparse modules params dims outputs "
    "losses description netgen << prev a".split()
)
_YAML = st.recursive(
    st.sampled_from(["", "a", "1", "~", "f(x", "y)", "''", "&z a", "*z", "prev: h"]),
    lambda inner: st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
    | st.lists(st.tuples(_KEYS, inner).map(": ".join) | _KEYS, max_size=4).map(
        lambda pairs: "{" + ", ".join(pairs) + "}"
    ),
    max_leaves=12,
)
_SECTIONS = st.dictionaries(_KEYS, _YAML, max_size=3).map(
    lambda sections: "".join(
        f"{key}: {text}\n" for key, text in {"network": "{}", **sections}.items()
    )
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(_SECTIONS | st.binary())
def test_the_only_failure_is_a_spec_error_with_a_message(text: str | bytes) -> None:
    try:
        problems = parse(text).problems
    except SpecError as error:
        problems = error.diagnostics
        assert problems
    assert all(str(each).startswith("net.yaml:") for each in problems)
