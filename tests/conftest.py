import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
os.environ["MULTILAT_CACHE"] = "off"  # tests leave the user's own embeddings alone


@pytest.fixture(scope="session")
def data_dir():
    """The public data sets, which are not part of the project."""
    if not os.environ.get("MULTILAT_DATA"):
        pytest.skip("set MULTILAT_DATA to the folder of public data sets")
    return Path(os.environ["MULTILAT_DATA"]).resolve()


@pytest.fixture(params=["cpu", "torch"])
def device(request):
    """Runs a test on NumPy arrays, and on PyTorch tensors where PyTorch is installed."""
    if request.param == "torch":
        pytest.importorskip("torch")
    return request.param
