"""Files and their includes."""

from __future__ import annotations

from pathlib import Path

import pytest

from codegen.diagnostics import SpecError
from codegen.spec import limits, parse_spec, read_spec
from codegen.spec.syntax import Spec
from tests.spec.spec_helpers import NETWORK, show

_MODULE = "modules: {m: {inputs: [x], network: {output: x}}}\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def read(main: str, **others: str) -> Spec:
    for name, text in {"main": NETWORK + main, **others}.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    return read_spec("main")


def test_an_include_is_relative_to_the_file_that_names_it() -> None:
    files = {"lib/a": "include: [b, ../c]", "lib/b": _MODULE, "c": "dims: {d: 1}"}
    spec = read("include: lib/a", **files)
    assert str(spec.modules["m"].position) == "lib/b:1:11"
    assert str(spec.dims["d"].position) == "c:1:8"


def test_bytes_include_from_the_given_folder(tmp_path: Path) -> None:
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "a").write_text(_MODULE)
    spec = parse_spec(f"{NETWORK}include: a".encode(), "<stdin>", tmp_path / "lib")
    assert list(spec.modules) == ["m"]


def test_the_including_file_overrides_params_and_dims() -> None:
    spec = read(
        "include: a\nparams: {p: 2}\ndims: {d: 2}",
        a="params: {p: 1, q: 1}\ndims: {d: 1}",
    )
    values = {name: e.text for name, e in {**spec.params, **spec.dims}.items()}
    assert values == {"p": "2", "q": "1", "d": "2"}


@pytest.mark.parametrize("order", ["[a, b]", "[b, a]", "[base, a]", "[a, base]"])
def test_an_override_on_one_side_of_a_diamond_holds(order: str) -> None:
    spec = read(
        f"include: {order}",
        a="include: base\nparams: {p: 2}",
        b="include: ./base",
        base=_MODULE + "params: {p: 1}",
    )
    assert (spec.params["p"].text, list(spec.modules)) == ("2", ["m"])


def test_unrelated_definitions_conflict_unless_overridden() -> None:
    files = {"a": "params: {p: 1}", "b": "params: {p: 2}"}
    with pytest.raises(SpecError, match=r"(?s)b:1:10: .*defined twice.*at a:1:10"):
        read("include: [a, b]", **files)
    assert read("include: [a, b]\nparams: {p: 3}", **files).params["p"].text == "3"


def test_a_module_cannot_be_overridden() -> None:
    with pytest.raises(SpecError, match="the module `m` is defined twice"):
        read("include: a\n" + _MODULE, a=_MODULE)


def test_only_definitions_are_taken_from_a_whole_spec() -> None:
    spec = read("include: a", a=_MODULE + "inputs: {y: 1}\nnetwork: {z: []}")
    assert (spec.inputs, list(spec.network.layers), spec.problems) == (
        {},
        ["output"],
        (),
    )


def test_a_mistake_in_an_included_file_names_that_file() -> None:
    [problem] = read("include: a", a="dims: {d: 1, d: 2}").problems
    assert str(problem.position) == "a:1:14"


def test_a_cycle_prints_its_path() -> None:
    with pytest.raises(SpecError, match="b:1:10: .* cycle: a -> b -> a"):
        read("include: a", a="include: b", b="include: a")
    with pytest.raises(SpecError, match="cycle: main -> main"):
        read("include: main")


@pytest.mark.parametrize("name", ["missing", ".", '"a\\0"'])
def test_an_unreadable_include_is_reported_where_it_is_named(name: str) -> None:
    with pytest.raises(SpecError, match="main:2:10: error: .*cannot"):
        read(f"include: {name}")


def test_an_unreadable_spec() -> None:
    with pytest.raises(SpecError, match="cannot read `missing.yaml`"):
        read_spec(Path("missing.yaml"))


def test_limit() -> None:
    chain = {f"f{i}": f"include: f{i + 1}" for i in range(limits.MAX_INCLUDES)}
    with pytest.raises(SpecError, match="limit"):
        read("include: f0", **chain)


def test_the_cache_does_not_hide_an_edited_include() -> None:
    for size in "12":
        assert (
            show(read("include: a", a=f"dims: {{d: {size}}}").dims["d"].value) == size
        )


def test_an_override_reaches_an_included_dim() -> None:
    read("include: a", a="dims: {d: 1}")
    assert show(read_spec("main", {"d": 2}).dims["d"].value) == "2"


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_TOKENS"])
def test_all_files_share_the_limits_on_size(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, limit: str
) -> None:
    monkeypatch.setattr(limits, limit, 1000)
    for name in "ab":
        (tmp_path / name).write_text(f"params: {{{name}: {'-' * 600}1}}")
    assert parse_spec(f"{NETWORK}include: a".encode(), limit, tmp_path).params
    with pytest.raises(SpecError, match="size limit of 1,000"):
        parse_spec(f"{NETWORK}include: [a, b]".encode(), limit, tmp_path)
