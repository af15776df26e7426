"""A set of files is replaced as a whole, wherever that is interrupted."""

import itertools
import os
from pathlib import Path

import pytest

from codegen.files import replace_files


def contents(folder):
    return {x.name: x.read_bytes() for x in folder.iterdir() if x.is_file()}


@pytest.mark.parametrize("failure", [PermissionError, KeyboardInterrupt])
@pytest.mark.parametrize("failing_step", range(5))
def test_a_failure_at_any_step_keeps_the_old_files(
    tmp_path, monkeypatch, failure, failing_step
):
    old = {"data": b"old", "index": b"old"}
    for name, data in old.items():
        (tmp_path / name).write_bytes(data)
    steps, replace = itertools.count(), Path.replace

    def failing(source, destination):
        seen = contents(tmp_path)
        assert len(set(seen.values())) <= 1, "old and new never stand together"
        assert "index" not in seen or "data" in seen
        if next(steps) == failing_step:
            raise failure
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(failure):
        replace_files({tmp_path / x: b"new" for x in ("data", "meta", "index")})
    assert contents(tmp_path) == old
    assert len(list(tmp_path.iterdir())) == len(old)


@pytest.mark.parametrize("last_step", range(4))
def test_an_interrupt_right_after_a_move_loses_nothing(
    tmp_path, monkeypatch, last_step
):
    old = {"data": b"old", "index": b"old"}
    for name, data in old.items():
        (tmp_path / name).write_bytes(data)
    steps, replace = itertools.count(), Path.replace

    def interrupted(source, destination):
        replace(source, destination)
        if next(steps) == last_step:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        replace_files({tmp_path / name: b"new" for name in old})
    assert contents(tmp_path) == old


def test_an_old_file_that_cannot_be_put_back_is_not_deleted(tmp_path, monkeypatch):
    (tmp_path / "index").write_bytes(b"old")
    steps, replace = itertools.count(), Path.replace

    def failing_after_one(source, destination):
        if next(steps):
            raise PermissionError
        replace(source, destination)

    monkeypatch.setattr(Path, "replace", failing_after_one)
    with pytest.raises(PermissionError):
        replace_files({tmp_path / name: b"new" for name in ("data", "index")})
    assert [path.read_bytes() for path in tmp_path.glob("*/*")] == [b"old"]


def test_a_pipe_gets_nothing_if_another_file_fails(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with pytest.raises(FileNotFoundError):
            replace_files({pipe: b"new", tmp_path / "absent" / "index": b"new"})
        assert not reader.read()


def test_links_and_permissions_of_a_set_are_kept(tmp_path):
    stored, link, private = (tmp_path / x for x in ("stored", "link", "private"))
    stored.write_bytes(b"old")
    link.symlink_to(stored)
    private.touch(0o600)
    replace_files({link: b"one", private: b"two"})
    assert link.is_symlink() and stored.read_bytes() == b"one"
    assert private.stat().st_mode & 0o777 == 0o600 and private.read_bytes() == b"two"
