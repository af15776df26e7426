"""Runs the examples of the README and of docs/. docs/contributing.md gives the rules."""

import contextlib
import io
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

import codegen
from codegen.views.reference import UPDATE, reference
from tests.helpers.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A fenced block, and the `text` block that follows it at once, if one does.
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.M | re.S)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


class Example(NamedTuple):
    place: str
    language: str
    code: str
    shown: str | None


def examples_of(page):
    text = page.read_text(encoding="utf-8")
    for match in BLOCK.finditer(text):
        line = text.count("\n", 0, match.start()) + 1
        yield Example(f"{page.name}:{line}", *match.groups())


def assert_shown(found, shown, place):
    """Equal but for trailing spaces; `...` in what is shown stands for anything."""
    found, shown = (re.sub(r" +$", "", t.strip(), flags=re.M) for t in (found, shown))
    pattern = ".*".join(map(re.escape, shown.split("...")))
    assert re.fullmatch(pattern, found, re.S), f"{place} gives:\n{found}"


def run_yaml(example):
    named = re.match(r"# (\S+\.yaml)\b", example.code)
    path = Path(named[1] if named else "spec.yaml")
    keys = set(re.findall(r"^(\w+):", example.code, re.M))
    is_whole = {"inputs", "network"} <= keys
    if named or is_whole:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(example.code, encoding="utf-8")
    if not is_whole:
        assert yaml.compose(example.code), example.place
        return
    try:
        network = codegen.load(path)
        path.with_suffix(".py").write_text(network.render(), encoding="utf-8")
        messages = "\n".join(map(str, network.warnings))
    except codegen.SpecError as error:
        messages = str(error)
    assert_shown(messages, example.shown or "", example.place)


def run_python(example, namespace):
    if excerpt := re.match(r"# from (\S+\.py)\n", example.code):
        folder = ROOT if excerpt[1].startswith(("codegen/", "tests/")) else Path()
        source = (folder / excerpt[1]).read_text(encoding="utf-8").splitlines()
        remaining = (line.strip() for line in source)
        for line in map(str.strip, example.code.splitlines()[1:]):
            is_found = line in ("", "...") or line in remaining
            assert is_found, f"{example.place}: {excerpt[1]} does not go on with {line}"
        return
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(example.code, example.place, "exec"), namespace)
    if example.shown is not None:
        assert_shown(printed.getvalue(), example.shown, example.place)


def run_console(example):
    for session in re.split(r"^\$ ", example.code, flags=re.M)[1:]:
        command, _, shown = session.partition("\n")
        program, *arguments = shlex.split(command, comments=True)
        assert program == "netgen", f"{example.place}: use an `sh` block for {program}"
        result = subprocess.run(
            [sys.executable, ROOT / "cli.py", *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        # The columns of a table are narrower in an excerpt.
        found, shown = (re.sub(" +", " ", text) for text in (result.stdout, shown))
        assert_shown(found, shown, example.place)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with the checkout's specs, whose modules can be imported."""
    for name in ("golden", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path
    for name in ("golden", "examples", *(path.stem for path in tmp_path.glob("*.py"))):
        for module in [m for m in sys.modules if m.partition(".")[0] == name]:
            del sys.modules[module]


@each_page
def test_examples_do_what_the_page_shows(page, folder):
    namespace = {"__name__": "example"}
    for example in examples_of(page):
        sys.path_importer_cache.pop(str(folder), None)  # it may have new files
        if example.language == "yaml":
            run_yaml(example)
        elif example.language == "python":
            run_python(example, namespace)
        elif example.language == "console":
            run_console(example)
        else:
            assert example.language, f"{example.place}: name the block's language"


def prose_of(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


@each_page
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"`[^`]*`", "", prose_of(page))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [
        page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme
    ] == []


def test_the_layer_reference_is_current():
    page = (ROOT / "docs" / "layers.md").read_text(encoding="utf-8")
    assert page == reference(), f"to update: {UPDATE}"


@pytest.mark.parametrize(
    "language, code, shown",
    [
        ("yaml", "inputs: {}\nnetwork: {output: x}\n", None),
        ("python", "print(1 + 1)\n", "3\n"),
        ("python", "# from golden/blstm_ctc.py\nclass Missing:\n", None),
    ],
)
def test_a_wrong_example_is_noticed(language, code, shown, folder):
    example = Example("page.md:1", language, code, shown)
    with pytest.raises(AssertionError, match="page.md:1"):
        run_yaml(example) if language == "yaml" else run_python(example, {})
