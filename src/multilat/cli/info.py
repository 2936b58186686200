"""`multilat info`"""

import os
import platform
from typing import Any

from multilat.cli.console import show_facts, show_json
from multilat.cli.options import Json
from multilat.errors import MultilatError, import_extra

_PACKAGES = ("multilat", "numpy", "scipy", "scikit-learn", "polars", "torch", "distributed")


def info(as_json: Json = False) -> None:
    """Show the versions, BLAS, threads, memory and devices in use."""
    from threadpoolctl import threadpool_info

    from multilat.linalg.cores import thread_count
    from multilat.linalg.memory import budget_in_bytes, readable, total_memory

    versions = {"python": platform.python_version()} | {p: installed_version(p) for p in _PACKAGES}
    blas = [
        f"{library['internal_api']} {library['version']} ({library.get('architecture', 'any')})"
        for library in threadpool_info()
        if library["user_api"] == "blas"
    ]
    found: dict[str, Any] = {
        "versions": versions,
        "platform": platform.platform(),
        "blas": blas,
        "threads": thread_count(),
        "cores": os.cpu_count(),
        "memory": total_memory(),
        "budget": budget_in_bytes(None),
        "devices": {"cpu": platform.machine(), **_gpus()},
    }
    if as_json:
        show_json(found)
        return
    show_facts(
        {
            "Versions": [
                f"{name} {number or 'not installed'}" for name, number in versions.items()
            ],
            "Platform": found["platform"],
            "BLAS": blas or "the system's",
            "Threads": f"{found['threads']}, on {found['cores']} cores",
            "Memory": f"{readable(found['memory'])}; a fit takes up to {readable(found['budget'])}",
            "Devices": [f"{name}: {about}" for name, about in found["devices"].items()],
        }
    )


def installed_version(package: str) -> str | None:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version(package)
    except PackageNotFoundError:
        return None


def _gpus() -> dict[str, str]:
    """Each GPU, or why none can be used."""
    from multilat.linalg.arrays import check_device
    from multilat.linalg.memory import readable

    try:
        check_device("cuda")
    except MultilatError as error:
        return {"cuda": f"unavailable. {error}"}
    torch = import_extra("torch", "torch")
    gpus = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    return {
        f"cuda:{index}": f"{gpu.name}, {readable(gpu.total_memory)}, CUDA {torch.version.cuda}"
        for index, gpu in enumerate(gpus)
    }
