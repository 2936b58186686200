import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from multilat.errors import MultilatError
from multilat.linalg.arrays import check_device, on_device, to_numpy
from multilat.linalg.blocks import fill, map_blocks, row_blocks
from multilat.linalg.memory import budget_in_bytes, total_memory
from multilat.linalg.products import product


@given(st.integers(0, 500), st.integers(1, 100), st.integers(1, 2000))
def test_blocks_cover_each_row_once_within_their_size(rows, row_bytes, block_bytes):
    blocks = [range(rows)[block] for block in row_blocks(rows, row_bytes, block_bytes)]
    assert [row for block in blocks for row in block] == list(range(rows))
    assert max(map(len, blocks)) * row_bytes <= max(block_bytes, row_bytes)


def test_nested_work_keeps_its_order():
    found = map_blocks(lambda a: map_blocks(lambda b: (a, b), [0, 1, 2]), list(range(20)))
    assert found == [[(a, b) for b in range(3)] for a in range(20)]


def test_fill_may_read_the_block_that_it_writes(device):
    values = np.arange(600.0).reshape(200, 3)
    target = on_device(values.copy(), device)
    assert_array_equal(to_numpy(fill(target, lambda rows: 2 * target[rows], 100)), 2 * values)


def test_a_failing_block_raises_and_gives_blas_its_threads_back():
    before = [library["num_threads"] for library in threadpool_info()]
    with pytest.raises(ZeroDivisionError):
        map_blocks(lambda block: 1 // block, [2, 1, 0, 3])
    assert [library["num_threads"] for library in threadpool_info()] == before


def test_the_number_of_threads_does_not_change_a_product():
    left = np.random.default_rng(0).normal(size=(500, 500))
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(product(left, left))
    assert_array_equal(*results)


@pytest.mark.parametrize(
    ("memory", "size"), [("4GB", 4e9), ("512 MiB", 2**29), ("1.5g", 1.5e9), (3e8, 3e8)]
)
def test_a_budget_is_read_in_any_unit(memory, size):
    assert budget_in_bytes(memory) == size


def test_the_default_budget_is_half_the_memory():
    assert budget_in_bytes(None) == total_memory() // 2


@pytest.mark.parametrize(("memory", "cause"), [("lots", "not a size"), (4, "too little")])
def test_a_bad_budget_is_explained(memory, cause):
    with pytest.raises(MultilatError, match=cause):
        budget_in_bytes(memory)


def test_an_unknown_device_is_refused():
    with pytest.raises(MultilatError, match="Unknown device 'gpu'"):
        check_device("gpu")
