"""The label audit beside cleanlab, and checks that explanations and uncertainty mean something."""

import re
from functools import partial

import numpy as np
from cleanlab.multilabel_classification.rank import get_label_quality_scores_per_class
from joblib import parallel_config
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.datasets import public
from benchmarks.harness import Targets, chosen, timed
from benchmarks.peers import one_vs_rest, tf_idf
from multilat import AutoClassifier, audit, explain, rows_to_label, unfamiliar

CORRUPTED = 0.05
# The peer's default is its quickest, and by 1000 its precision has levelled off. It gets both.
PEER_C = (1, 1000)
EXPLAINED_ROWS, REMOVED_WORDS = 300, 3
FIRST_ROWS, ADDED_ROWS, DRAWS = 300, 300, 3


def corrupted(Y, seed=0):
    """A share of the positives removed, and as many added."""
    random, count, noisy = np.random.default_rng(seed), int(CORRUPTED * Y.sum()), Y.copy()
    for value in (0, 1):
        noisy.flat[random.choice(np.flatnonzero(value != Y), count, replace=False)] = value
    return noisy


def by_cleanlab(X, Y, C):
    """Each entry's suspicion. Threads are the quickest way to give the peer all the cores."""
    if isinstance(X, list):
        X = tf_idf(X).fit_transform(X).sorted_indices()  # or its threads would each sort them
    else:
        X = StandardScaler().fit_transform(X)
    scores, Y = np.empty(Y.shape), Y.astype(int)
    with parallel_config("threading"), threadpool_limits(1):
        for train, test in KFold(5, shuffle=True, random_state=0).split(X):
            scores[test] = one_vs_rest(C, -1).fit(X[train], Y[train]).predict_proba(X[test])
    labels = [np.flatnonzero(row).tolist() for row in Y]
    return 1 - get_label_quality_scores_per_class(labels, scores)


def by_audit(X, Y):
    suspects, suspicion = audit(X, Y, min_confidence=0.001).suspects, np.zeros(Y.shape)
    suspicion[suspects["row"], suspects["label"].cast(int)] = suspects["confidence"]
    return suspicion.ravel()


def auditing(targets):
    for name in ("yeast", "reuters21578"):
        task = public(name)
        noisy = corrupted(task.Y)
        wrong = (noisy != task.Y).ravel()
        peers = [timed(partial(by_cleanlab, task.X, noisy, C)) for C in PEER_C]
        precision = max(average_precision_score(wrong, theirs.ravel()) for theirs, _ in peers)
        their_time = min(seconds for _, seconds in peers)
        ours, our_time = timed(partial(by_audit, task.X, noisy))
        found = average_precision_score(wrong, ours)
        targets.at_least(f"{name}: audit's average precision, and cleanlab's", found, precision)
        targets.figure(f"{name}: audit's seconds", our_time)
        targets.at_most(f"{name}: audit's time / cleanlab's", our_time / their_time, 0.5)
        likely = ours >= 0.5
        targets.figure(f"{name}: mean confidence of suspects from 0.5 up", ours[likely].mean())
        targets.figure(f"{name}: share of those that were corrupted", wrong[likely].mean())


def judging(targets):
    for name in ("yeast", "bibtex", "reuters21578"):
        task = public(name)
        model = AutoClassifier().fit(task.X, task.Y)
        predicted, doubt = model.predict(task.X_test), model.uncertainty(task.X_test)
        kept = np.argsort(doubt)[: int(0.8 * len(doubt))]
        surer = f1_score(task.Y_test[kept], predicted[kept], average="micro")
        whole = f1_score(task.Y_test, predicted, average="micro")
        targets.at_least(f"{name}: micro-F1 of the surest 80%, and of all", surer, whole)
        flagged = np.mean([reason is not None for reason in unfamiliar(model, task.X_test)])
        targets.at_most(f"{name}: test rows flagged as unfamiliar", flagged, 0.02)
    removing_words(targets, model, task.X_test[:EXPLAINED_ROWS])
    for name in ("goemotions", "duee-zh"):
        reasons = unfamiliar(model, public(name).X_test)
        share = np.mean([reason is not None for reason in reasons])
        targets.figure(f"{name} texts flagged by the Reuters model", share)


def removing_words(targets, model, texts):
    """From the raw text, for each row's likeliest label."""
    table, seconds = timed(lambda: explain(model, texts, top=REMOVED_WORDS).table, runs=1)
    table, random = table.unique("row", keep="first").sort("row"), np.random.default_rng(0)
    labels, named = table["label"].cast(int), table["drivers"].to_list()
    others = [
        random.choice(sorted(set(re.findall(r"\w+", text.lower()))), len(words), replace=False)
        for text, words in zip(texts, named, strict=True)
    ]

    def score(removed):
        patterns = (rf"(?i)\b({'|'.join(map(re.escape, words))})\b" for words in removed)
        shorter = [re.sub(pattern, "", text) for pattern, text in zip(patterns, texts, strict=True)]
        return model.predict_proba(shorter)[np.arange(len(texts)), labels].mean()

    whole = table["probability"].mean()
    name = f"reuters21578: probability lost with {REMOVED_WORDS} named words, and with random ones"
    targets.at_least(name, whole - score(named), whole - score(others))
    targets.figure("reuters21578: milliseconds to explain a row", 1000 * seconds / len(texts))


def labelling(targets):
    """From a few labelled rows, add those that are listed, or as many at random."""
    for name in ("reuters21578", "duee-zh", "mnist"):
        task = public(name)
        X, X_test = (
            np.array(rows, dtype=object) if name != "mnist" else rows
            for rows in (task.X, task.X_test)
        )
        results = []
        for seed in range(DRAWS):
            order = np.random.default_rng(seed).permutation(len(X))[:6000]
            first, pool = order[:FIRST_ROWS], order[FIRST_ROWS:]
            model = AutoClassifier().fit(X[first], task.Y[first])
            listed = pool[rows_to_label(model, X[pool], ADDED_ROWS)["row"]]
            for added in (listed, pool[:ADDED_ROWS]):
                rows = np.append(first, added)
                predicted = AutoClassifier().fit(X[rows], task.Y[rows]).predict(X_test)
                results.append(f1_score(task.Y_test, predicted, average="micro"))
        means = np.mean(results[::2]), np.mean(results[1::2])
        targets.at_least(f"{name}: micro-F1 after the listed rows, and after random ones", *means)


if __name__ == "__main__":
    parts, targets = {"audit": auditing, "explain": judging, "labelling": labelling}, Targets()
    for part in chosen(parts):
        parts[part](targets)
    targets.finish()
