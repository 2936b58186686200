import os
from pathlib import Path

import pytest

from multilat.atomic import atomic_path, atomic_paths


@pytest.mark.parametrize(("step", "expected"), [((os, "fsync"), "old"), ((Path, "replace"), "new")])
def test_ctrl_c_never_leaves_one_new_file_beside_an_old(tmp_path, monkeypatch, step, expected):
    paths, calls, real = [tmp_path / "train.csv", tmp_path / "test.csv"], [], getattr(*step)

    def interrupted_the_second_time(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return real(*arguments)

    def write(text):
        with atomic_paths(*paths) as drafts:
            for draft in drafts:
                draft.write_text(text)

    write("old")
    monkeypatch.setattr(*step, interrupted_the_second_time)
    with pytest.raises(KeyboardInterrupt):
        write("new")
    assert [path.read_text() for path in tmp_path.iterdir()] == [expected] * 2


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_file_keeps_its_permissions_and_its_links(tmp_path):
    (path := tmp_path / "private").touch(0o640)
    (link := tmp_path / "link").symlink_to(path)
    with atomic_path(link) as draft:
        draft.unlink()  # as safetensors does
        draft.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)
    assert link.is_symlink()
