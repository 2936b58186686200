"""The memory budget."""

import re
from pathlib import Path

from multilat.errors import MultilatError

_DEFAULT_SHARE = 0.5
_SMALLEST = 200e6
_UNITS = {"k": 1, "m": 2, "g": 3, "t": 4}
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def total_memory() -> int:
    """The machine's memory, or the container's if that is less."""
    import psutil

    limits = [path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.is_file()]
    return min([psutil.virtual_memory().total, *(int(size) for size in limits if size.isdigit())])


def budget_in_bytes(memory: str | float | None) -> int:
    """Read "4GB", "512 MiB" or a number of bytes.

    The default is a share of the total, not of what is free now, so that the same command on
    the same machine gives the same model.
    """
    if memory is None:
        return int(total_memory() * _DEFAULT_SHARE)
    size = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d+)?) *(?:([kmgt])(i?))?b?", str(memory).lower())
    if size is None:
        raise MultilatError(f'memory={memory!r} is not a size. Write it like "4GB" or "800MB".')
    budget = float(size[1]) * (1024 if size[3] else 1000) ** _UNITS.get(size[2], 0)
    if budget < _SMALLEST:
        raise MultilatError(f'memory={memory!r} is too little. Give at least "200MB".')
    return int(budget)


def readable(size: float) -> str:
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    digits = 0 if size >= 1e8 else 1
    return f"{size / 1e6:.{digits}f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"
