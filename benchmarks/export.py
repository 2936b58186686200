"""Whether float exports agree with their models, and their size: python -m benchmarks.export"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.datasets import public
from benchmarks.harness import Targets
from multilat import (
    AutoClassifier,
    CorrelationRidgeClassifier,
    MLMClassifier,
    NeuralClassifier,
    export,
)
from multilat.deploy.export.inputs import Inputs
from multilat.deploy.export.onnx_format import runner
from multilat.deploy.export.torch_formats import pt2_runner, torchscript_runner

RUNNERS = {"onnx": runner, "pt2": pt2_runner, "torchscript": torchscript_runner}
TOLERANCE = 1e-4
# To keep the run short. The default model, the only one in float32 with kernels, gets every row.
MOST_TRAINING_ROWS, MOST_TEST_ROWS = 2000, 1000


def estimators():
    decoders = {f"{name}-mlm": MLMClassifier(decoder=name) for name in ("ml", "nn", "lls", "br")}
    others = {"correlation-ridge": CorrelationRidgeClassifier(), "neural": NeuralClassifier()}
    return {"auto": AutoClassifier(), **decoders, **others}


def differences(model, X, path):
    """The largest in a probability, and how many rows get other labels away from a threshold."""
    export(model, path, data=X[:2])
    run, inputs = RUNNERS[path.suffix[1:]](path), Inputs(model.model_)
    expected, expected_labels = model.predict_proba(X), model.predict(X)
    starts = range(0, len(expected), 256)
    answers = [run(inputs.tensors(X[start : start + 256])) for start in starts]
    probabilities, labels = map(np.vstack, zip(*answers, strict=True))
    is_wrong = (labels != expected_labels) & (abs(expected - model.thresholds_) > TOLERANCE)
    return abs(probabilities - expected).max(), is_wrong.any(axis=1).sum()


def agreement(targets, folder):
    wrong_rows = 0
    for name in ("yeast", "medical", "reuters21578"):
        task, largest = public(name), {}
        for method, model in estimators().items():
            fitted, tested = (
                (None, None) if method == "auto" else (MOST_TRAINING_ROWS, MOST_TEST_ROWS)
            )
            model.fit(task.X[:fitted], task.Y[:fitted])
            for format in RUNNERS:
                path = folder / f"{method}.{format}"
                largest[method, format], wrong = differences(model, task.X_test[:tested], path)
                wrong_rows += wrong
            if (name, method) == ("medical", "ml-mlm"):
                power = f"medical: ML-MLM at power {model.summary_['power']:g}, largest difference"
                targets.at_most(power, max(largest[method, x] for x in RUNNERS), TOLERANCE)
            if method == "auto":
                model.save(folder / "auto.multilat", diagnostics=False)
                ratio = _size(folder, "auto.onnx*") / _size(folder, "auto.multilat")
                targets.figure(f"{name}: ONNX and JSON over the stripped model file, size", ratio)
        for format in RUNNERS:
            worst = max(value for (_, each), value in largest.items() if each == format)
            title = f"{name}: {format}, largest difference in a probability over 7 methods"
            targets.at_most(title, worst, TOLERANCE)
    targets.at_most("rows with other labels away from a threshold, in all", wrong_rows, 0)


def _size(folder, pattern):
    return sum(path.stat().st_size for path in folder.glob(pattern))


if __name__ == "__main__":
    targets = Targets()
    with TemporaryDirectory() as folder:
        agreement(targets, Path(folder))
    targets.finish()
