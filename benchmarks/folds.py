"""Time and balance the folds against iterative-stratification: python -m benchmarks.folds"""

import numpy as np
from scipy import sparse

from benchmarks.harness import Targets, data_dir, timed
from multilat import MultilabelStratifiedKFold, read_dataset
from multilat.labels.forms import encode_labels


def label_matrix(folder):
    return encode_labels(read_dataset(folder / f"{folder.name}-train.arff.gz").y)[1]


def random_labels(rows, labels=100, cardinality=5):
    """Labels with a long tail, in sets that seldom repeat."""
    random = np.random.default_rng(0)
    shares = 1 / np.arange(10, labels + 10)
    columns = random.choice(labels, rows * cardinality, p=shares / shares.sum())
    entries = np.ones(len(columns), bool), (np.repeat(np.arange(rows), cardinality), columns)
    return sparse.csr_array(entries, shape=(rows, labels))


def fold_rows(splitter, labels):
    return [test for _, test in splitter.split(np.empty(labels.shape[0]), labels)]


def imbalance(labels, folds):
    """How far the folds are from holding their share of each label, in three ways."""
    counts = np.array([labels[rows].sum(axis=0) for rows in folds])
    totals = counts.sum(axis=0)
    fair = np.outer([len(rows) / labels.shape[0] for rows in folds], totals)
    gaps = np.abs(counts - fair)[:, totals > 0]
    unavoidable = np.maximum(len(folds) - totals, 0).sum()
    return {
        "mean gap, rows": gaps.mean(),
        "mean gap, share of the fair count": (gaps / fair[:, totals > 0]).mean(),
        "labels needlessly absent from a fold": np.sum(counts == 0) - unavoidable,
    }


def main():
    from iterstrat import ml_stratifiers

    targets = Targets()
    splitter = MultilabelStratifiedKFold()
    peer = ml_stratifiers.MultilabelStratifiedKFold(5, shuffle=True, random_state=0)
    labels = label_matrix(data_dir() / "delicious").toarray()
    ours, our_seconds = timed(lambda: fold_rows(splitter, labels))
    theirs, their_seconds = timed(lambda: fold_rows(peer, labels))
    targets.figure("five folds of delicious: seconds", our_seconds)
    targets.at_least("speed-up over iterative-stratification", their_seconds / our_seconds, 5)
    for name, their_figure in imbalance(labels, theirs).items():
        targets.at_most(name, imbalance(labels, ours)[name], their_figure)

    # Both sizes get their best of three runs.
    small, large = random_labels(100_000), random_labels(1_000_000)
    _, small_seconds = timed(lambda: fold_rows(splitter, small))
    _, large_seconds = timed(lambda: fold_rows(splitter, large), patience=60)
    targets.figure("1,000,000 rows: seconds", large_seconds)
    targets.at_most("time over that of 100,000 rows", large_seconds / small_seconds, 12)
    targets.finish()


if __name__ == "__main__":
    main()
