import pytest

from codegen.commands.main import main
from tests.views.git_repository import Repository, isolate_git


@pytest.fixture
def run(capsysbinary):
    """Runs a command in this process. Gives its status, output and messages."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsysbinary.readouterr()
        return status, out.decode(errors="surrogateescape"), err.decode()

    return run


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """An empty repository, which is the working folder."""
    isolate_git(monkeypatch)
    repository = Repository(tmp_path / "repository")
    monkeypatch.chdir(repository.root)
    return repository
