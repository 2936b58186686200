import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from multilat.features.pretrained import cache as caching
from multilat.features.pretrained.cache import Cache


def entries(numbers):
    return {b"%d" % number: np.full(256, number, np.float32) for number in numbers}


def test_what_several_writers_wrote_is_read_back_exactly(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(Cache(tmp_path).write, [entries(range(k, 1200, 4)) for k in range(4)]))
    found = Cache(tmp_path).read([b"absent", *entries(range(1200))])
    np.testing.assert_equal(found, entries(range(1200)))


def test_a_full_cache_drops_what_was_unused_for_longest(tmp_path, monkeypatch):
    cache = Cache(tmp_path, most_bytes=400_000)
    for day in range(30):
        monkeypatch.setattr(caching, "_today", lambda day=day: day)
        cache.write(entries(range(40 * day, 40 * day + 40)))
        cache.read([b"0"])
    assert set(cache.read([b"0", b"1", b"1199"])) == {b"0", b"1199"}
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 500_000


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_only_the_user_may_enter(tmp_path):
    cache = Cache.of_user()
    cache.folder.mkdir(mode=0o755, parents=True)
    cache.write(entries([1]))
    assert cache.folder.is_relative_to(tmp_path)
    assert cache.folder.stat().st_mode & 0o777 == 0o700


def test_it_can_be_turned_off(monkeypatch):
    monkeypatch.setenv("MULTILAT_CACHE", "off")
    Cache.of_user().write(entries([1]))
    assert Cache.of_user().read([b"1"]) == {}


def test_a_damaged_cache_is_done_without(tmp_path):
    (tmp_path / "embeddings.sqlite").write_bytes(b"not a database" * 100)
    with pytest.warns(UserWarning, match="not being cached"):
        assert Cache(tmp_path).read([b"1"]) == {}
