"""The device "torch" runs a GPU's code on CPU tensors, here under a GPU's restrictions."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from multilat import MultilatError
from tests.scale.tasks import METHODS, ROUNDING, assert_same_fit, dense_task, make, sparse_task

torch = pytest.importorskip("torch")

X, Y = dense_task(300)
TASKS = {
    "dense": (np.vstack([X, X[:40]]), np.vstack([Y, Y[20:60]])),  # with copies that disagree
    "classes": (X[:200], Y[:200, :2] @ [1, 2]),
    "sparse": sparse_task(300, 600, 50),
}
VARIANTS = [
    *((method, {}) for method in METHODS),
    *(("ml-mlm", {"decoder": decoder}) for decoder in ("nn", "lls", "br")),
    ("ml-mlm-references", {"decoder": "br"}),
    ("correlation-ridge", {"features": "raw"}),
]


@contextmanager
def as_strict_as_cuda():
    """A tensor reaches NumPy only through `.cpu()`, and one made without a device is unusable."""
    plain_numpy = torch.Tensor.numpy

    def cpu(tensor):
        tensor = tensor.detach()
        tensor.was_fetched = True
        return tensor

    def numpy(tensor, *_, **__):
        assert hasattr(tensor, "was_fetched"), "A tensor on a GPU would not turn into an array."
        return plain_numpy(tensor)

    # The default device holds for one thread only.
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1), torch.device("meta"):
        patch.setattr(torch.Tensor, "cpu", cpu)
        patch.setattr(torch.Tensor, "numpy", numpy)
        patch.setattr(torch.Tensor, "__array__", numpy)
        yield


def test_the_restrictions_catch_what_a_gpu_would_refuse():
    tensor = torch.ones(3)
    with as_strict_as_cuda():
        for mistake in (np.asarray, np.exp, lambda t: t * np.ones(3), lambda t: t + torch.ones(3)):
            with pytest.raises((AssertionError, RuntimeError, TypeError)):
                mistake(tensor)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("method", "settings"), VARIANTS, ids=str)
def test_tensors_give_the_model_that_numpy_gives(method, settings, task):
    rows, labels = TASKS[task]
    expected = make(method, **settings).fit(rows, labels)
    with as_strict_as_cuda():
        model = make(method, device="torch", **settings).fit(rows, labels)
        assert torch.is_tensor(model.model_.regression.intercept)
        assert_same_fit(model, expected, rows[:50] * 0.9)
        assert isinstance(model.uncertainty(rows), np.ndarray)
        assert model.predict(rows).shape == labels.shape


@pytest.mark.parametrize("method", METHODS)
def test_a_fitted_model_moves_between_devices(method):
    model = make(method).fit(X, Y)
    expected = model.predict_proba(X)
    with as_strict_as_cuda():
        for device in ("torch", "cpu"):
            found = model.set_params(device=device).predict_proba(X)
            assert torch.is_tensor(model.model_.regression.intercept) == (device == "torch")
            np.testing.assert_allclose(found, expected, atol=ROUNDING)


def test_models_fitted_on_tensors_predict_without_pytorch(tmp_path):
    np.save(tmp_path / "rows.npy", X)
    for method in METHODS:
        with as_strict_as_cuda():
            model = make(method, device="torch").fit(X, Y)
            model.save(tmp_path / f"{method}.multilat")
            np.save(tmp_path / f"{method}.npy", model.predict_proba(X))
    script = f"""if True:
        import sys, numpy as np, multilat
        for method in {list(METHODS)}:
            found = multilat.load(method + ".multilat").predict_proba(np.load("rows.npy"))
            np.testing.assert_allclose(found, np.load(method + ".npy"), atol={ROUNDING})
        assert "torch" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_missing_cuda_is_refused_with_a_remedy():
    with pytest.raises(MultilatError, match=r"PyTorch .*CUDA.*use the device cpu"):
        make("exact", device="cuda").fit(X, Y)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_cuda_build_that_cannot_run_is_refused_with_a_remedy(monkeypatch):
    def old_driver():
        raise RuntimeError("The NVIDIA driver on your system is too old.")

    monkeypatch.setattr(torch.version, "cuda", "12.8")
    monkeypatch.setattr(torch.cuda, "_lazy_init", old_driver)
    with pytest.raises(MultilatError, match=r"CUDA 12.8\) cannot use cuda:1.*too old.*nvidia-smi"):
        make("exact", device="cuda:1").fit(X, Y)


def test_an_unknown_device_lists_the_real_ones():
    with pytest.raises(MultilatError, match="cpu, cuda, cuda:N or torch"):
        make("exact", device="gpu").fit(X, Y)
