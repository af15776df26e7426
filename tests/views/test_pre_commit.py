"""The hooks, installed and run by pre-commit itself."""

import shutil
import subprocess
import sys

import pytest
import yaml

from tests.helpers.command_line import SMALL_SPEC
from tests.helpers.paths import ROOT
from tests.project.test_packaging import copy_sources
from tests.views.git_repository import Repository


@pytest.mark.slow  # pre-commit builds an environment, with packages from the index
def test_the_hooks(repository, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))
    hooks = Repository(tmp_path / "netgen")
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", copy_sources(hooks.root))
    hooks.commit()
    source = {
        "repo": str(hooks.root),
        "rev": hooks.git("rev-parse", "HEAD").strip(),
        "hooks": [
            {"id": f"netgen-{n}", "args": ["models"]} for n in ("check", "update")
        ],
    }
    repository.commit(
        {
            ".pre-commit-config.yaml": yaml.safe_dump({"repos": [source]}),
            "models/model.yaml": SMALL_SPEC.replace(", hidden: 4", "")
            + "include: sizes.yaml\n",
            "models/sizes.yaml": "dims: {hidden: 4}\n",
        }
    )

    def run(hook):
        repository.git("add", ".")
        command = [sys.executable, "-m", "pre_commit", "run", hook]
        result = subprocess.run(command, capture_output=True, encoding="utf-8")
        return result.returncode, result.stdout

    status, out = run("netgen-check")
    assert status == 1 and "models/model.py is missing" in out, out
    run("netgen-update")
    assert run("netgen-check")[0] == 0
    repository.commit()
    repository.write({"models/sizes.yaml": "dims: {hidden: 5}\n"})
    status, out = run("netgen-check")
    assert status == 1 and "netgen check --update models/model.yaml" in out
    assert "files were modified by this hook" in run("netgen-update")[1]
    assert run("netgen-check")[0] == 0
