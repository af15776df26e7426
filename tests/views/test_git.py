"""`REV:path` and the diff driver, with real git."""

import shlex

import pytest

from tests.helpers.command_line import BAD_SPEC, NETGEN, SMALL_SPEC

MODEL = SMALL_SPEC.replace(", hidden: 4", "") + "include: [../lib/all.yaml]\n"
FILES = {
    "models/model.yaml": MODEL,
    "lib/all.yaml": "include: sizes.yaml\n",
    "lib/sizes.yaml": "dims: {hidden: 4}\n",
}
WIDER = SMALL_SPEC.replace("hidden: 4", "hidden: 5")


def test_includes_come_from_the_revision(repository, run, monkeypatch):
    repository.commit(FILES)
    repository.commit({"lib/sizes.yaml": "dims: {hidden: 5}\n"})
    repository.write({"lib/sizes.yaml": "dims: {hidden: 6}\n"})
    status, out, _ = run("diff", "HEAD~1:models/model.yaml", "HEAD:models/model.yaml")
    assert status == 1 and "hidden (4) → hidden (5)" in out
    monkeypatch.chdir("models")
    for old in "HEAD:models/model.yaml", "HEAD:./model.yaml", ":./model.yaml":
        assert "hidden (5) → hidden (6)" in run("diff", old, "model.yaml")[1]


def test_links_and_includes_outside_the_repository(repository, run, tmp_path):
    (tmp_path / "outside.yaml").write_text("dims: {hidden: 4}\n")
    repository.write({**FILES, "lib/real.yaml": "include: ../../outside.yaml\n"})
    (repository.root / "lib/all.yaml").unlink()
    (repository.root / "lib/all.yaml").symlink_to("real.yaml")
    repository.commit()
    assert run("diff", "HEAD:models/model.yaml", "models/model.yaml")[0] == 0


@pytest.mark.parametrize(
    "files, spec, message",
    [
        ({}, "HEAD:nothing.yaml", "cannot read HEAD:nothing.yaml"),
        ({}, "nowhere:models/model.yaml", "git knows no revision `nowhere`"),
        ({}, "HEAD:models", "cannot read HEAD:models"),
        ({}, "no-such-branch:models/model.yaml", "cannot read no-such-branch:"),
        ({"bad.yaml": BAD_SPEC}, "HEAD:bad.yaml", "HEAD:bad.yaml:5:"),
        ({"lib/sizes.yaml": "dim: 1\n"}, None, "HEAD:lib/sizes.yaml:1:1: error"),
        ({"lib/all.yaml": "include: gone.yaml\n"}, None, "lib/gone.yaml"),
        ({"lib/all.yaml": "include: all.yaml\n"}, None, "includes form a cycle"),
    ],
)
def test_mistakes_name_the_revision(repository, run, files, spec, message):
    repository.commit(FILES | files)
    status, _, err = run("diff", *[spec or "HEAD:models/model.yaml"] * 2)
    assert status == 2 and message in err and "netgen-" not in err


@pytest.fixture
def driven(repository):
    command = shlex.join([*NETGEN, "diff", "--git-driver"])
    repository.git("config", "diff.netgen.command", command)
    attributes = "*.yaml diff=netgen\n"
    repository.commit({".gitattributes": attributes, "-a b.yaml": SMALL_SPEC, **FILES})
    return repository


def test_the_driver_compares_models_and_falls_back_on_texts(driven):
    driven.write(
        {
            "-a b.yaml": WIDER,
            "lib/sizes.yaml": "dims: {hidden: 7}\n",
            "models/model.yaml": MODEL + "# a comment\n",
        }
    )
    _, model, included, including = driven.git("diff").split("netgen diff ")
    assert "out_dim: hidden (4) → hidden (5)" in model
    assert "-dims: {hidden: 4}\n+dims: {hidden: 7}\n" in included
    assert "working tree's included files\nthe same model" in including


def test_the_driver_on_renamed_and_added_files(driven):
    driven.git("mv", "--", "-a b.yaml", "c.yaml")
    driven.commit({"c.yaml": WIDER, "new.yaml": "params: {n: 1}\n"})
    shown = driven.git("show", "--ext-diff", "--find-renames")
    assert "netgen diff a/-a b.yaml b/c.yaml\n~ output\n" in shown
    assert "+params: {n: 1}\n" in shown
