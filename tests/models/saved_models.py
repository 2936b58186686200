"""Models saved in format 1, which every later version must open and reproduce.

`python -m tests.models.saved_models` saves those of the current format that do not exist yet.
"""

import json
from pathlib import Path

from multilat import AutoClassifier, CorrelationRidgeClassifier, MLMClassifier, NeuralClassifier
from multilat.models.file import FORMAT_VERSION
from tests.examples import as_lists, table

FOLDER = Path(__file__).with_name("saved")
ESTIMATORS = {
    "auto": AutoClassifier(),
    "mlm": MLMClassifier(),
    "correlation-ridge": CorrelationRidgeClassifier(),
    "neural": NeuralClassifier(hidden=(8, 4)),
}


def save_missing():
    X, Y = table(30)
    rows = json.loads(table(4, seed=1)[0].write_json())
    for name, estimator in ESTIMATORS.items():
        if (path := FOLDER / f"{name}-{FORMAT_VERSION}.multilat").exists():
            continue
        estimator.fit(X, as_lists(Y)).save(path)
        expected = {
            "rows": rows,
            "labels": estimator.predict(rows),
            "probabilities": estimator.predict_proba(rows).tolist(),
        }
        path.with_suffix(".json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    save_missing()
