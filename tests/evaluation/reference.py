"""The metrics as scikit-learn computes them."""

import warnings

from sklearn import metrics


def scikit_learn_metrics(truth, predicted, scores):
    """All that scikit-learn defines for dense 0/1 matrices and probabilities."""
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
