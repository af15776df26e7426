"""A set of files is replaced as a whole, wherever that is interrupted."""

import itertools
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


def test_links_and_permissions_of_a_set_are_kept(tmp_path):
    stored, link, private = (tmp_path / x for x in ("stored", "link", "private"))
    stored.write_bytes(b"old")
    link.symlink_to(stored)
    private.touch(0o600)
    replace_files({link: b"one", private: b"two"})
    assert link.is_symlink() and stored.read_bytes() == b"one"
    assert private.stat().st_mode & 0o777 == 0o600 and private.read_bytes() == b"two"
