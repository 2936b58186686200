"""A small saved model of each kind, which every later version must open and reproduce.

`python -m tests.models.saved_models` saves those of the current format that do not exist yet.
"""

import json
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from PIL import Image
from scipy import sparse

import multilat
from multilat import AutoClassifier, CorrelationRidgeClassifier, MLMClassifier, NeuralClassifier
from multilat.linalg.arrays import densify
from multilat.models.file import FORMAT_VERSION
from tests.examples import LABELS, as_lists, numbers, table, texts

FOLDER = Path(__file__).with_name("saved")
ROWS = 24


# A task gives X and y. New rows are kept as JSON, in a form that `as_input` turns back.
def _table(seed, rows):
    X, Y = table(rows, seed)
    return json.loads(X.write_json()), as_lists(Y)


def _numbers(seed, rows):
    X, Y = numbers(rows, seed)
    return X.round(2).tolist(), Y


def _classes(seed, rows):
    X, _ = numbers(rows, seed)
    return X.round(2).tolist(), LABELS[X[:, :3].argmax(axis=1)]


def _two_classes(seed, rows):
    X, Y = _numbers(seed, rows)
    return X, np.where(Y[:, 0], "fraud", "legit")


def _texts(seed, rows):
    _, Y = numbers(rows, seed)
    return texts(Y, seed), as_lists(Y)


def _sparse(seed, rows):
    X, Y = numbers(rows, seed)
    return {
        "sparse": np.hstack([X > 0, np.zeros((rows, 40))]).astype(int).tolist()
    }, sparse.csr_array(Y)


def _images(seed, rows):
    X, Y = numbers(rows, seed)
    grey = np.clip(128 + 50 * X[:, [0, 1, 2, 3, 4, 0]], 0, 255).astype(int)
    return {"images": grey.reshape(rows, 2, 3).tolist()}, as_lists(Y)


def _file(seed, rows):
    """As a German spreadsheet saves it."""
    X, Y = table(rows, seed)
    X = X.with_columns(
        price=pl.Series([f"{price:.2f} €".replace(".", ",") for price in X["price"]]),
        sold=pl.col("sold").dt.strftime("%d.%m.%Y"),
        topics=pl.Series([", ".join(row) or "none" for row in as_lists(Y)]),
    )
    return {"file": X.write_csv(separator=";")}, None


def as_input(rows):
    """Any files go in the current folder."""
    if isinstance(rows, list):
        return rows
    if "sparse" in rows:
        return sparse.csr_array(rows["sparse"])
    if "file" in rows:
        Path("rows.csv").write_text(rows["file"], encoding="utf-8")
        return "rows.csv"
    for place, grey in enumerate(rows["images"]):
        Image.fromarray(np.array(grey, dtype=np.uint8)).save(f"{place}.png")
    return [f"{place}.png" for place in range(len(rows["images"]))]


def _fitted(estimator, diagnostics=True):
    return lambda X, y, path: estimator.fit(X, y).save(path, diagnostics=diagnostics)


def _by_command(X, _, path):
    subprocess.run([sys.executable, "-m", "multilat", "fit", X, "-o", path.name], check=True)
    path.write_bytes(Path(path.name).read_bytes())  # it records where its data lay, from itself


def _student(X, y, path):
    multilat.distill(AutoClassifier().fit(X, y), X, y, hidden=4, tolerance=1).save(path)


KINDS = {
    "auto-exact": (_table, _fitted(AutoClassifier(route="exact"))),
    "auto-landmarks": (_numbers, _fitted(AutoClassifier(route="landmarks"))),
    "auto-iterative": (_texts, _fitted(AutoClassifier(route="iterative"))),
    "ml-mlm": (_table, _fitted(MLMClassifier("ml"))),
    **{f"{name}-mlm": (_numbers, _fitted(MLMClassifier(name))) for name in ("nn", "lls", "br")},
    "correlation-ridge": (_numbers, _fitted(CorrelationRidgeClassifier(threshold="macro_f1"))),
    "neural": (_table, _fitted(NeuralClassifier(hidden=(8, 4)))),
    "student": (_texts, _student),
    "classes": (_classes, _fitted(AutoClassifier())),
    "two-classes": (_two_classes, _fitted(AutoClassifier(threshold="recall=0.9 for fraud"))),
    "sparse": (_sparse, _fitted(AutoClassifier())),
    "pixels": (_images, _fitted(AutoClassifier())),
    "stripped": (_numbers, _fitted(AutoClassifier(top_k=2), diagnostics=False)),
    "from-a-file": (_file, _by_command),
}


def answers(model, rows):
    X = as_input(rows)
    if isinstance(X, str):
        X = multilat.read_dataset(X, like=model.model_.layout).X
    labels = model.predict(X)
    return {
        "labels": labels if isinstance(labels, list) else densify(labels).tolist(),
        "probabilities": model.predict_proba(X).astype(float).round(7).tolist(),
    }


def save_missing(folder=FOLDER):
    for name, (task, save) in KINDS.items():
        if (path := folder / f"{name}-{FORMAT_VERSION}.multilat").exists():
            continue
        with TemporaryDirectory() as scratch, chdir(scratch):
            (X, y), (new, _) = task(0, ROWS), task(1, 6)
            save(as_input(X), y, path)
            expected = {"rows": new, **answers(multilat.load(path), new)}
        path.with_suffix(".json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    save_missing()
