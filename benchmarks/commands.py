"""Time the commands against the same jobs in bare Python: python -m benchmarks.commands"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Targets, data_dir, timed

MOST_OVERHEAD = 1.25

FIT = """
train = multilat.read_dataset(TRAIN)
model = multilat.AutoClassifier(effort="fast").fit(train)
print(model.estimate().metrics)
model.save(MODEL)
"""
READ = """
model = multilat.load(MODEL)
test = multilat.read_dataset(TEST, like=model.model_.layout, labelled={labelled})
"""
PREDICT = """
chosen = model.model_.labels.as_lists(model.model_.chosen_labels(test.X))
sys.stdout.writelines("|".join(row) + "\\n" for row in chosen)
"""
EVALUATE = """
scores = model.predict_proba(test.X)
chosen = model.model_.decode(model.model_.decision.choose(scores))
print(multilat.evaluate(test.y, chosen, scores, labels=model.classes_))
"""


def seconds(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True))[1]


def write_generated(path, rows):
    X = np.random.default_rng(rows).random((rows, 20)).round(4)
    labels = {f"label_{i}": (X[:, i] * X[:, i + 1] > 0.3).astype(int) for i in range(10)}
    pl.DataFrame(X).with_columns(**labels).write_csv(path)
    return path


def compare(targets, name, train, test, model):
    start = f"import sys, multilat\nTRAIN, TEST, MODEL = {str(train), str(test), str(model)}"
    jobs = {
        "fit": ([train, "--effort", "fast", "-o", model], FIT),
        "predict": ([model, test], READ.format(labelled=False) + PREDICT),
        "evaluate": ([model, test], READ.format(labelled=True) + EVALUATE),
    }
    for command, (arguments, script) in jobs.items():
        ours, bare = seconds("-m", "multilat", command, *arguments), seconds("-c", start + script)
        print(f"{name}: multilat {command} {ours:.2f} s, bare Python {bare:.2f} s")
        targets.at_most(f"{name}, {command}: time over bare Python's", ours / bare, MOST_OVERHEAD)


def main():
    targets, wanted = Targets(), sys.argv[1:] or ["emotions", "bibtex", "generated"]
    print(f"--help {seconds('-m', 'multilat', '--help'):.2f} s, Python {seconds('-c', ''):.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        for name in wanted:
            if name == "generated":
                files = [write_generated(Path(scratch, f"{n}.csv"), n) for n in (5000, 500_000)]
            else:
                files = [data_dir() / name / f"{name}-{part}.arff.gz" for part in ("train", "test")]
            compare(targets, name, *files, Path(scratch, "model.multilat"))
    targets.finish()


if __name__ == "__main__":
    main()
