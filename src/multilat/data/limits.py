"""Sizes far above real use, past which a file is refused before it can exhaust the machine."""

from multilat.errors import MultilatError

COLUMNS = 200_000
SPARSE_FEATURES = 100_000_000
LABELS = 5_000_000
CELL_CHARACTERS = 10_000_000
LINE_CHARACTERS = 50_000_000
DENSE_CELLS = 200_000_000  # when sparse contents must be laid out as a table
SHEET_CELLS = 50_000_000
IMAGE_PIXELS = 150_000_000
EXPANSION = 500  # of a compressed file, once it has passed FREE_EXPANSION_BYTES
FREE_EXPANSION_BYTES = 50_000_000

BLOCK_BYTES = 32_000_000


def check(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise MultilatError(
            f"There are {count:,} {what}, and the limit is {limit:,}. "
            "Check that the file is sound, or make it smaller."
        )


def check_expansion(size: int, compressed_size: int) -> None:
    if size > FREE_EXPANSION_BYTES and size > EXPANSION * compressed_size:
        raise MultilatError(
            f"It expands to more than {EXPANSION} times its size, which is the limit. "
            "If it is sound, save it without compression."
        )
