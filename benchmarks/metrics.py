"""Time all the metrics against scikit-learn's: python -m benchmarks.metrics"""

import warnings

import numpy as np
from scipy import sparse
from sklearn import metrics

from benchmarks.harness import Targets, in_fresh_process, timed
from multilat.evaluation.metrics import evaluate


def scikit_learn_metrics(truth, predicted, scores):
    """The metrics that scikit-learn defines for dense 0/1 matrices and probabilities."""
    with warnings.catch_warnings(action="ignore"):  # of labels that never occur
        return {
            "accuracy": metrics.accuracy_score(truth, predicted),
            "jaccard": metrics.jaccard_score(truth, predicted, average="samples"),
            "hamming_loss": metrics.hamming_loss(truth, predicted),
            "micro_f1": metrics.f1_score(truth, predicted, average="micro"),
            "macro_f1": metrics.f1_score(truth, predicted, average="macro"),
            "samples_f1": metrics.f1_score(truth, predicted, average="samples"),
            "ranking_loss": metrics.label_ranking_loss(truth, scores),
            "coverage_error": metrics.coverage_error(truth, scores),
            "lrap": metrics.label_ranking_average_precision_score(truth, scores),
            "mean_ap": metrics.average_precision_score(truth, scores),
            "log_loss": metrics.log_loss(truth.ravel(), scores.ravel(), labels=[0, 1]),
            "ndcg_at_3": metrics.ndcg_score(truth, scores, k=3),
            "ndcg_at_5": metrics.ndcg_score(truth, scores, k=5),
        }


def dense_task(rows=12_920, labels=983, cardinality=19):
    """Noisy scores, with the shape and cardinality of delicious."""
    random = np.random.default_rng(0)
    truth = random.random((rows, labels)) < cardinality / labels
    scores = 1 / (1 + np.exp(4 - 3 * truth - random.normal(size=truth.shape)))
    return truth.astype(np.int8), (scores > 0.25).astype(np.int8), scores


def time_top_k(rows=200_000, labels=10_000, k=50):
    scores = sparse.random_array((rows, labels), density=k / labels, format="csr", rng=0)
    return timed(lambda: evaluate(scores > 0.9, scores > 0.8, scores), runs=1)[1]


def main():
    targets = Targets()
    task = dense_task()
    ours, our_seconds = timed(lambda: evaluate(*task))
    theirs, their_seconds = timed(lambda: scikit_learn_metrics(*task))
    targets.figure("12,920 × 983 scores: seconds", our_seconds)
    targets.at_least("speed-up over scikit-learn", their_seconds / our_seconds, 10)
    targets.at_most("largest difference", max(abs(ours[key] - theirs[key]) for key in theirs), 1e-9)
    seconds, peak = in_fresh_process(time_top_k)
    targets.figure("200,000 × 10,000, with 50 scores a row: seconds", seconds)
    targets.at_most("its peak memory, GB (16 if dense)", peak, 1)
    targets.finish()


if __name__ == "__main__":
    main()
