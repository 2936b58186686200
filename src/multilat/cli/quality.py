"""Print metrics, overall and by label."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from multilat.cli.console import counted, figure, say, show, show_table
from multilat.errors import listing

if TYPE_CHECKING:
    from multilat.models.estimate import Estimate
    from multilat.models.model import Model

_MEANINGS = {
    "micro_f1": "F1 over all labels together",
    "macro_f1": "mean of each label's F1",
    "samples_f1": "mean of each row's F1",
    "accuracy": "rows that are exactly right",
    "jaccard": "overlap of true and given labels",
    "lrap": "how well each row ranks its labels",
    "mean_ap": "how well each label ranks the rows",
    "precision_at_1": "true labels among the best 1",
    "precision_at_3": "... the best 3",
    "precision_at_5": "... the best 5",
    "ndcg_at_3": "ranking gain in the best 3",
    "ndcg_at_5": "... the best 5",
    "hamming_loss": "wrong decisions (lower is better)",
    "ranking_loss": "label pairs out of order (lower)",
    "coverage_error": "rank of the last true label (lower)",
    "one_error": "best label is false (lower)",
    "log_loss": "error of the probabilities (lower)",
    "precision": "given labels that are true",
    "recall": "true labels that are given",
    "answered": "rows that get a label",
}
_MAIN = ("micro_f1", "macro_f1", "samples_f1", "accuracy", "lrap", "mean_ap", "hamming_loss")
_FOR_CLASSES = ("accuracy", "macro_f1", "mean_ap", "log_loss")
_FOR_WANTED_LEVEL = ("precision", "recall", "answered")


def metric_names(exclusive: bool, every: bool = False) -> list[str]:
    """Those worth printing. For classes, most of the others only repeat the accuracy."""
    if exclusive:
        return list(_FOR_CLASSES)
    return [name for name in _MEANINGS if name not in _FOR_WANTED_LEVEL] if every else list(_MAIN)


def rule_of(model: "Model") -> str:
    """Most goals leave a row its likeliest class."""
    rule = model.decision.rule
    if (positive := _positive_class(model)) is not None:
        return str(rule) if rule.level is None else f"{rule} for class {positive!r}"
    is_arg_max = model.labels.exclusive and rule.level is None and model.decision.most == 1
    return "the likeliest class" if is_arg_max else str(rule)


def as_json(model: "Model", result: "Estimate") -> dict[str, Any]:
    return asdict(result) | _trade_off(model, result)


def show_metrics(model: "Model", results: Mapping[str, "Estimate"], every: bool = False) -> None:
    """A column for each result."""
    names = metric_names(model.labels.exclusive, every)
    if model.decision.rule.level is not None:
        names = [*_FOR_WANTED_LEVEL, *names]
    columns = [result.metrics | _trade_off(model, result) for result in results.values()]
    rows = [
        [name, *(figure(column.get(name)) for column in columns), _MEANINGS[name]]
        for name in names
        if any(column.get(name) is not None for column in columns)
    ]
    show_table(["Metric", *results, ""], rows)


def show_labels(result: "Estimate", most: int | None, note: str = "") -> None:
    """The weakest first, and among equals the commonest."""
    labels = [row for row in result.per_label if row["support"] or most is None]
    labels.sort(key=lambda row: (row["f1"], -row["support"]))
    keys = ("precision", "recall", "f1", "average_precision")
    rows = [
        [row["label"], f"{row['support']:,}", *(figure(row.get(key)) for key in keys)]
        for row in labels[:most]
    ]
    heading = "Label" if len(rows) == len(labels) else "Weakest labels"
    show_table([heading + note, "rows", "precision", "recall", "F1", "AP"], rows)
    never_found = sum(row["support"] > 0 and not row["recall"] for row in labels)
    if never_found > len(rows):
        show(f"{never_found:,} of the {len(labels):,} labels that occur are never found.")


def warn_of_unseen(unseen: Mapping[str, int]) -> None:
    if unseen:
        say(
            f"Training never saw {counted(len(unseen), 'label')} of the test rows, counted as "
            f"{counted(sum(unseen.values()), 'miss', 'misses')}: {listing(unseen)}.",
            style="yellow",
        )


def _positive_class(model: "Model") -> str | None:
    """That of two classes on whose probability the rule is one threshold, if it is."""
    from multilat.decoding.thresholds import cuts_two_classes

    names, decision = model.labels.names, model.decision
    is_binary = model.labels.exclusive and len(names) == 2
    is_cut = is_binary and cuts_two_classes(decision.rule, decision.most)
    return str(names[decision.rule.positive(names)]) if is_cut else None


def _trade_off(model: "Model", result: "Estimate") -> dict[str, Any]:
    """Precision and recall of what the rule is about, and the share of rows answered."""
    positive = _positive_class(model)
    own = next((row for row in result.per_label if str(row["label"]) == positive), None)
    # Rounded, so that a level that is met exactly does not look missed.
    pair = own or {"precision": round(result.precision, 10), "recall": round(result.recall, 10)}
    return {"precision": pair["precision"], "recall": pair["recall"], "answered": result.answered}
