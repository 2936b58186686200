"""The default model on tables, against tuned peers: python -m benchmarks.tables [SET...]"""

import time

from sklearn import datasets
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.datasets import public
from benchmarks.harness import Targets, chosen
from benchmarks.peers import forest_per_label, tuned_logistic, xgboost
from benchmarks.runs import run_ours, run_peer
from multilat import AutoClassifier

LRAP_AND_F1 = {
    "emotions": (0.818, 0.715),
    "yeast": (0.770, 0.680),
    "enron": (0.714, 0.612),
    "medical": (0.885, 0.800),
    "bibtex": (0.623, 0.513),
}
SPEED_UPS = {tuned_logistic: 5, forest_per_label: 5, xgboost: 2}
MULTI_CLASS = ("digits", "wine", "breast_cancer")


def multi_label(name, targets):
    task = public(name)
    ours = run_ours(name, AutoClassifier(), task)
    for key, wanted in zip(("lrap", "micro_f1"), LRAP_AND_F1[name], strict=True):
        targets.at_least(f"{name}: {key}", ours.metrics[key], wanted)
    peers = {peer: run_peer(name, peer, task) for peer in SPEED_UPS}
    for peer, wanted in SPEED_UPS.items():
        speed_up = peers[peer].seconds / ours.seconds
        targets.at_least(f"{name}: speed-up over {peer.__name__}", speed_up, wanted)
    log_loss = peers[tuned_logistic].metrics["log_loss"]
    targets.at_most(f"{name}: log loss", ours.metrics["log_loss"], log_loss)
    estimate = ours.estimator.estimate().metrics["micro_f1"]
    targets.figure(f"{name}: micro_f1 as estimated, with no test rows", estimate)
    if name in ("yeast", "bibtex"):
        targets.at_most(f"{name}: estimate's error", abs(estimate - ours.metrics["micro_f1"]), 0.02)


def multi_class(name, targets):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    grid = {"svc__C": [0.1, 1, 10, 100], "svc__gamma": [0.001, 0.01, 0.1, "scale"]}
    searched = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=3)

    def accuracy(title, estimator):
        start = time.perf_counter()
        folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
        mean = cross_val_score(estimator, X, y, cv=folds).mean()
        seconds = time.perf_counter() - start
        targets.figure(f"{name}, {title}: accuracy over 2 × 5 folds", mean)
        targets.figure(f"{name}, {title}: seconds", seconds)
        return mean

    gain = accuracy("multilat", AutoClassifier()) - accuracy("RBF SVC, grid of 16", searched)
    targets.at_least(f"{name}: accuracy gained", gain, -0.005)


def main():
    targets = Targets()
    for name in chosen([*LRAP_AND_F1, *MULTI_CLASS]):
        (multi_class if name in MULTI_CLASS else multi_label)(name, targets)
    targets.finish()


if __name__ == "__main__":
    main()
