"""Installed outside the checkout, from a wheel or from a git URL, netgen works."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

import codegen
from codegen.jobs.identity import snapshot
from tests.helpers.paths import GOLDEN, ROOT

SPEC = GOLDEN / "blstm_ctc.yaml"
PACKAGE_FOLDERS = {"codegen": "codegen", "templates": "codegen/templates"}


def run(*command: str | Path, cwd: Path) -> str:
    # A git hook sets variables that would send git to the real repository.
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("GIT_", "PYTHONPATH"))
    }
    result = subprocess.run(
        command, cwd=cwd, env=env, capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def create_environment(folder: Path) -> Path:
    """Returns the Python of an environment with the dependencies, but not netgen."""
    venv.create(folder, symlinks=True)
    (site_packages,) = folder.glob("lib/python*/site-packages")
    # Borrowing them needs no network. Python reads no .pth file in a folder that is
    # added this way, so the editable install stays out of reach.
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin" / "python"


def install(requirement: str | Path, folder: Path) -> Path:
    """Installs netgen into a new environment, and returns its command."""
    python = create_environment(folder / "environment")
    flags = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", "--no-compile", *flags, requirement, cwd=folder)
    return python.with_name("netgen")


def copy_sources(folder: Path) -> Path:
    """A build leaves files behind, so it gets a copy of the checkout."""
    for name in PACKAGE_FOLDERS:
        ignore = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(ROOT / name, folder / name, ignore=ignore)
    for name in ("pyproject.toml", "README.md", "cli.py"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module")
def built_sources(tmp_path_factory: pytest.TempPathFactory) -> Path:
    sources = copy_sources(tmp_path_factory.mktemp("sources"))
    # This builds the wheel from the sdist, so it tests both.
    run(sys.executable, "-m", "build", "--no-isolation", cwd=sources)
    return sources


@pytest.fixture(scope="module")
def wheel(built_sources: Path) -> Path:
    (path,) = built_sources.glob("dist/*.whl")
    return path


def test_the_wheel_holds_every_file_under_one_name(
    built_sources: Path, wheel: Path
) -> None:
    expected = {
        f"{installed}/{path.relative_to(built_sources / folder).as_posix()}"
        for folder, installed in PACKAGE_FOLDERS.items()
        for path in (built_sources / folder).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(wheel) as archive:
        found = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert found == expected
    assert "codegen/py.typed" in found


def test_installed_from_a_wheel(wheel: Path, tmp_path: Path) -> None:
    netgen = install(wheel, tmp_path)
    assert run(netgen, "render", SPEC, cwd=tmp_path) == codegen.load(SPEC).render()


def test_installed_from_a_git_url(tmp_path: Path) -> None:
    repository = copy_sources(tmp_path / "repository")
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    run(*git, "init", cwd=repository)
    run(*git, "add", ".", cwd=repository)
    run(*git, "commit", "--no-gpg-sign", "-m", "Sources", cwd=repository)
    netgen = install(f"git+{repository.as_uri()}", tmp_path)
    assert run(netgen, "render", SPEC, cwd=tmp_path) == codegen.load(SPEC).render()


def test_the_version_is_in_no_hash_id_or_generated_file(
    wheel: Path, tmp_path: Path
) -> None:
    netgen = install(wheel, tmp_path)
    (metadata,) = tmp_path.glob("**/netgen-*.dist-info/METADATA")
    text = metadata.read_text(encoding="utf-8")
    text = re.sub("(?m)^Version: .*", "Version: 99.0", text)
    metadata.write_text(text, encoding="utf-8")
    assert run(netgen, "--version", cwd=tmp_path) == "netgen 99.0\n"
    assert run(netgen, "render", SPEC, cwd=tmp_path) == codegen.load(SPEC).render()
    program = (
        "from codegen.jobs.identity import snapshot\n"
        f"print(end=snapshot({str(SPEC)!r}, {{}}, 'torch').job_hash)"
    )
    found = run(netgen.with_name("python"), "-c", program, cwd=tmp_path)
    assert found == snapshot(SPEC, {}, "torch").job_hash


def test_a_checkout_runs_without_being_installed(tmp_path: Path) -> None:
    python = create_environment(tmp_path / "environment")
    cli = copy_sources(tmp_path / "checkout") / "cli.py"
    assert run(python, cli, "render", SPEC, cwd=tmp_path) == codegen.load(SPEC).render()


def test_the_library_renders_from_a_checkout_on_the_path(tmp_path: Path) -> None:
    python = create_environment(tmp_path / "environment")
    program = f"import codegen; print(end=codegen.load({str(SPEC)!r}).render())"
    checkout = copy_sources(tmp_path / "checkout")
    assert run(python, "-c", program, cwd=checkout) == codegen.load(SPEC).render()
