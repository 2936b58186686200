import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from multilat.errors import MultilatError
from multilat.linalg import products
from multilat.linalg.arrays import densify, on_device, smallest, to_numpy
from multilat.linalg.inverse import Inverse

SIZES = [1, 7, 450]  # the last is cut into strips


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def assert_same(found, expected):
    assert_allclose(to_numpy(found), expected, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("size", SIZES)
def test_product_is_the_matrix_product(size, device):
    left, right = normal(size, size + 1), normal(size + 1, size + 2)
    assert_same(products.product(on_device(left, device), on_device(right, device)), left @ right)


@pytest.mark.parametrize("size", SIZES)
def test_gram_matrices_of_two_blocks_add_up(size, device):
    rows = normal(2 * size + 2, size)
    total = products.lower_gram(on_device(rows[:size], device))
    products.lower_gram(on_device(rows[size:], device), total=total)
    assert_same(np.tril(to_numpy(total)), np.tril(rows.T @ rows))


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("size", SIZES)
def test_triangular_product_is_the_full_product(size, transpose, device):
    lower, right = np.tril(normal(size, size)), normal(size, size + 1)
    found = products.triangular_product(
        on_device(lower, device), on_device(right, device), transpose
    )
    assert_same(found, (lower.T if transpose else lower) @ right)


@pytest.mark.parametrize("density", [0, 0.02, 0.5])
def test_sparse_products_equal_dense_ones(density, device):
    matrix = sparse.random_array((60, 50), density=density, format="csr", rng=0)
    dense, right, left = matrix.toarray(), normal(50, 4), normal(60, 3)
    assert_same(products.sparse_product(matrix, on_device(right, device)), dense @ right)
    for stored in (matrix, dense):
        assert_same(products.times(stored, on_device(right, device)), dense @ right)
        assert_same(products.transposed_product(on_device(left, device), stored), left.T @ dense)


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_unit_rows_leave_a_row_of_zeros_alone(store):
    rows = store([[3.0, 0, -4], [0, 0, 0], [0, 2, 0]])
    assert_same(products.squared_norms(rows), [25, 0, 4])
    assert_same(densify(products.unit_rows(rows)), [[0.6, 0, -0.8], [0, 0, 0], [0, 1, 0]])


@pytest.mark.parametrize("count", [1, 5, 20, 30])
def test_smallest_values_are_those_that_a_sort_puts_first(count, device):
    values = normal(20)
    assert_same(np.sort(smallest(on_device(values, device), count)), np.sort(values)[:count])


@pytest.mark.parametrize("size", [*SIZES, 1100])
def test_inverse_reads_the_lower_triangle_and_equals_numpys(size, device):
    rows, ridge, right = normal(size + 3, size), 1 + normal(size) ** 2, normal(size, 3)
    gram = rows.T @ rows
    inverse = Inverse.of(lambda: on_device(np.tril(gram) + np.triu(gram + 7, 1), device), ridge)
    plain = np.linalg.inv(gram + np.diag(ridge))
    assert_same(inverse.times(on_device(right, device)), plain @ right)
    assert_same(inverse.diagonal(), np.diag(plain))
    assert_same(inverse.quadratic(on_device(right.T, device)), np.diag(right.T @ plain @ right))


def test_a_matrix_that_rounding_left_indefinite_is_still_solved(device):
    rows = normal(3, 40)
    gram = rows.T @ rows
    right = gram @ normal(40, 2)
    inverse = Inverse.of(lambda: on_device(gram.copy(), device), 0.0)
    assert_allclose(gram @ to_numpy(inverse.times(on_device(right, device))), right, atol=1e-6)


def test_a_clearly_indefinite_matrix_is_refused(device):
    with pytest.raises(MultilatError, match="larger penalty"):
        Inverse.of(lambda: on_device(np.array([[1.0, 2], [2, 1]]), device), 0.0)


@pytest.mark.parametrize("most", [1, 50, 2**18])
@pytest.mark.parametrize("density", [0, 0.05, 0.6])
def test_gathering_gives_scipys_sparse_product(density, most, monkeypatch):
    monkeypatch.setattr(products, "_MOST_GATHERED", most)
    rows = sparse.random_array((23, 15), density=density, format="csr", rng=0)
    right = sparse.random_array((15, 11), density=0.3, format="csr", rng=1)
    assert_same(products.times_sparse(rows, right), (rows @ right).toarray())
    assert products.times_sparse(rows[:0], right).shape == (0, 11)
