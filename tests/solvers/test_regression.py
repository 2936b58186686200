import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist

from multilat.linalg.arrays import densify, to_numpy
from multilat.solvers.centres import cluster_centres
from multilat.solvers.regression import Basis, Kernel, Regression

KERNELS = {
    "distance": lambda d: d,
    "laplace": lambda d: np.exp(-d / 3),
    "gauss": lambda d: np.exp(-(d**2) / 9),
}
stores = pytest.mark.parametrize("store", [np.array, sparse.csr_array])


@stores
@pytest.mark.parametrize("shape", KERNELS)
def test_outputs_add_the_kernel_part_the_linear_part_and_the_intercept(shape, store, device):
    random = np.random.default_rng(0)
    references, rows = random.normal(size=(2, 9, 4))
    coefficients, slopes = random.normal(size=(9, 3)), random.normal(size=(2, 3))
    intercept, columns = np.arange(3.0), np.array([0, 3])
    basis = Basis(store(references), Kernel(shape, 3.0))
    regression = Regression(intercept, basis, coefficients, columns, store(slopes)).on(device)
    expected = KERNELS[shape](cdist(rows, references)) @ coefficients + rows[:, columns] @ slopes
    assert_allclose(to_numpy(regression(store(rows))), expected + intercept, atol=1e-9)


@stores
def test_centres_are_the_means_of_well_parted_clusters(store, device):
    cluster = np.arange(40) % 4
    rows = 20 * np.eye(4)[cluster] + np.random.default_rng(0).normal(size=(40, 4))
    means = [rows[cluster == index].mean(axis=0) for index in range(4)]
    assert_allclose(densify(cluster_centres(store(rows), 4, device)), means)
