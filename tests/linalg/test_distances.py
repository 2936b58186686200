import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from multilat.linalg.arrays import to_numpy
from multilat.linalg.distances import Points, lower_table, mean_squared_distance
from multilat.linalg.hashing import hash_rows

stores = pytest.mark.parametrize("store", [np.array, sparse.csr_array])


def rows_of(count, seed=0):
    """The columns run from full to nearly empty, and the first row is all zeros."""
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, 40)) * (
        random.random((count, 40)) < np.geomspace(1, 1e-3, 40)
    )
    rows[0] = 0
    return rows


@stores
def test_distances_equal_scipys(store, device):
    points, rows = rows_of(300), rows_of(50, seed=1)
    table = Points(store(points), device).table(store(rows), lambda squares: squares**0.5)
    assert_allclose(to_numpy(table), cdist(rows, points), atol=1e-9)


@stores
@pytest.mark.parametrize("count", [1, 30, 700])
def test_lower_table_holds_every_pair(count, store, device):
    points = rows_of(count)
    table = to_numpy(lower_table(store(points), lambda squares: squares + 1, device))
    assert_allclose(np.tril(table), np.tril(cdist(points, points) ** 2 + 1), atol=1e-9)


@stores
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_point_is_at_exactly_zero_from_itself(dtype, store, device):
    points = store((rows_of(200) * 1000).astype(dtype))
    assert not np.diag(to_numpy(Points(points, device).squared_distances(points))).any()


@stores
def test_mean_squared_distance_is_over_all_pairs(store):
    rows = rows_of(60)
    assert mean_squared_distance(store(rows)) == pytest.approx(np.mean(cdist(rows, rows) ** 2))


def test_hashes_ignore_storage_and_the_sign_of_zero():
    rows = rows_of(100).round()
    for same in (rows + 0.0, rows.astype(np.float32), rows.astype(int), sparse.csr_array(rows)):
        assert_array_equal(hash_rows(same), hash_rows(rows))


@pytest.mark.parametrize("values", [(0, 1), (-1, 1), (1, 1 + 2**-52)])
def test_different_rows_get_different_hashes(values):
    patterns = np.arange(2**14)[:, None] >> np.arange(14) & 1
    assert len(np.unique(hash_rows(np.take(values, patterns)))) == len(patterns)
