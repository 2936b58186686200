"""Devices, and moving arrays between them.

Dense arrays are NumPy arrays or PyTorch tensors. Sparse matrices are always SciPy's, on the host.
For export, a `Traced` stands in for a NumPy array and `Entries` for a sparse matrix.
"""

import re
from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_torch_array
from scipy import sparse

from multilat.errors import MultilatError, import_extra
from multilat.linalg.traced.array import Traced, is_uniform
from multilat.linalg.traced.entries import Entries

Array = Any  # a NumPy array or a PyTorch tensor
Matrix = Any  # a NumPy array or a SciPy CSR array

HOST = "cpu"
TORCH_ON_HOST = "torch"


def namespace(array: Array) -> Any:
    """The array API module for `array`. NumPy follows the standard without a wrapper."""
    return array_namespace(array) if is_torch_array(array) else np


def is_traced(matrix: Matrix) -> bool:
    return isinstance(matrix, Traced | Entries)


def is_sparse(matrix: Matrix) -> bool:
    return sparse.issparse(matrix) or isinstance(matrix, Entries)


def check_device(device: str) -> None:
    """Refuse a device that cannot be used, saying why. Nothing ever falls back to the CPU."""
    if device == HOST:
        return
    if not isinstance(device, str) or not re.fullmatch(rf"{TORCH_ON_HOST}|cuda(:\d+)?", device):
        raise MultilatError(f"Unknown device {device!r}. Use cpu, cuda, cuda:N or torch.")
    torch = import_extra("torch", "torch")
    if device == TORCH_ON_HOST:
        return
    if torch.version.cuda is None:
        raise MultilatError(
            f"PyTorch {torch.__version__} was built without CUDA. Install a CUDA build that "
            "suits your driver (https://pytorch.org/get-started/locally/), or use the device cpu."
        )
    try:
        # Only running a kernel shows an old driver or a GPU that this build does not support.
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        raise MultilatError(
            f"PyTorch {torch.__version__} (CUDA {torch.version.cuda}) cannot use {device}: "
            f"{str(error).splitlines()[0]} Compare `nvidia-smi` with `multilat info`, "
            "or use the device cpu."
        ) from error


def on_device(array: Array, device: str) -> Array:
    if device == HOST:
        return to_numpy(array)
    torch = import_extra("torch", "torch")
    return torch.asarray(_writable(array), device=HOST if device == TORCH_ON_HOST else device)


def like(values: Array | Matrix, other: Array) -> Array:
    """`values` as a dense array with the device and number type of `other`."""
    values = densify(values)
    if isinstance(values, Traced):
        return values.astype(other.dtype)
    if not is_torch_array(other):
        return np.asarray(values, dtype=other.dtype)
    return namespace(other).asarray(_writable(values), dtype=other.dtype, device=other.device)


def to_numpy(array: Array) -> np.ndarray:
    return array.detach().cpu().numpy() if is_torch_array(array) else array


def densify(matrix: Matrix) -> np.ndarray:
    return matrix.toarray() if is_sparse(matrix) else matrix


def lookup(table: Matrix, places: Array) -> Matrix:
    """table[places], for a table on the host."""
    if not isinstance(places, Traced):
        return table[places] if sparse.issparse(table) else table.take(places, axis=0)
    return places.looked_up_in(densify(table))


def of_columns(table: np.ndarray, matrix: sparse.csr_array) -> Array:
    """Each stored value's entry in a table of the columns, or one number that does for all."""
    return table[0] if is_traced(matrix) and is_uniform(table) else lookup(table, matrix.indices)


def with_values(matrix: sparse.csr_array, values: Array) -> sparse.csr_array:
    """Other values in the same places."""
    if isinstance(matrix, Entries):
        return Entries(matrix.indices, values, matrix.width)
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def minus_row(matrix: sparse.csr_array, row: np.ndarray) -> sparse.csr_array:
    """Only the columns where `row` is not 0 fill up."""
    if isinstance(matrix, Entries):
        return matrix.minus_row(row)
    return matrix - sparse.csr_array(np.ones((matrix.shape[0], 1))) @ sparse.csr_array([row])


def sparse_beside(parts: list[Matrix]) -> sparse.csr_array:
    """Dense and sparse blocks of columns as one sparse matrix."""
    if is_traced(parts[0]):
        return Entries.beside(parts)
    return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")


def stack_rows(matrices: list[Matrix]) -> Matrix:
    if len(matrices) == 1:
        return matrices[0]
    if sparse.issparse(matrices[0]):
        return sparse.vstack(matrices, format="csr")
    return namespace(matrices[0]).concat(matrices)


def smallest(values: Array, count: int) -> np.ndarray:
    """The `count` smallest of a vector's values, in no order, on the host."""
    if count >= values.shape[0]:
        return to_numpy(values)
    if is_torch_array(values):
        return to_numpy(values.topk(count, largest=False, sorted=False).values)
    return np.partition(values, count)[:count].copy()


def largest(counts: np.ndarray, most: int) -> np.ndarray:
    """The places of the `most` largest counts, in rising order. The earlier wins a tie."""
    return np.sort(np.argsort(-counts, kind="stable")[:most])


def _writable(array: Array) -> Array:
    """PyTorch warns when it shares memory that NumPy holds read-only."""
    return array.copy() if isinstance(array, np.ndarray) and not array.flags.writeable else array
