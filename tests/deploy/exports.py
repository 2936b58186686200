"""What the tests of export share: fitting quickly, and running a file as its user would."""

import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import multilat
from multilat import AutoClassifier, CorrelationRidgeClassifier, MLMClassifier
from multilat.deploy.export.inputs import Inputs

onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("onnx")

FORMATS = ["onnx", "pt2", "torchscript"]
METHODS = {
    "auto": AutoClassifier,
    **{
        f"{decoder}-mlm": lambda decoder=decoder, **more: MLMClassifier(decoder=decoder, **more)
        for decoder in ("ml", "nn", "lls", "br")
    },
    "correlation-ridge": CorrelationRidgeClassifier,
    "neural": lambda **more: network(**more),
}
_EXAMPLES = Path(__file__).parents[2] / "examples"
_WITHOUT_MULTILAT = (
    "import runpy, sys; sys.modules.update(multilat=None, torch=None); del sys.argv[0]; "
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)


def network(**settings):
    pytest.importorskip("torch")
    return multilat.NeuralClassifier(**{"epochs": 3, "learning_rate": 0.02} | settings)


def exported(model, folder, format="onnx", **options):
    if format != "onnx":
        pytest.importorskip("torch")
    return multilat.export(model, folder / f"model.{format}", **options)


def reopened(path):
    """A function from named arrays to (probabilities, labels), on the format's own library."""
    if path.suffix == ".onnx":
        session = onnxruntime.InferenceSession(path)
        return lambda feeds: session.run(["probabilities", "labels"], feeds)
    import torch

    with warnings.catch_warnings(action="ignore"):  # TorchScript is deprecated
        module = torch.export.load(path).module() if path.suffix == ".pt2" else torch.jit.load(path)
    return lambda feeds: [x.detach().numpy() for x in module(*map(torch.tensor, feeds.values()))]


def assert_exports(model, X, folder, format="onnx", tolerance=1e-4):
    """On many rows and on one, the file gives the model's probabilities and labels."""
    result = exported(model, folder, format)
    assert result.agreement.largest_difference <= tolerance
    run, inputs = reopened(result.path), Inputs(model.model_)
    for rows in (X, X[:1]):
        probabilities, labels = run(inputs.tensors(rows))
        assert_allclose(probabilities, model.predict_proba(rows), atol=tolerance, rtol=0)
        assert_array_equal(labels, model.model_.chosen_labels(rows).toarray())
    return result


def assert_example_agrees(name, model, X, path, *arguments):
    command = [sys.executable, "-c", _WITHOUT_MULTILAT, _EXAMPLES / name, path, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    assert_allclose(answer["probabilities"], model.predict_proba(X), atol=1e-4, rtol=0)
    assert answer["labels"] == model.model_.labels.as_lists(model.model_.chosen_labels(X))
    assert np.ptp(answer["probabilities"], axis=0).max() > 0.05
