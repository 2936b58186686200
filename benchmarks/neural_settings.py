"""What each neural setting does, as a Markdown table: python -m benchmarks.neural_settings [SET...]

Each cell is the test rows' micro-F1, macro-F1 and mean AP in per cent: the mean of three seeds,
and their standard deviation.
"""

import numpy as np

from benchmarks.datasets import public
from benchmarks.harness import chosen
from benchmarks.runs import answers
from multilat import NeuralClassifier, evaluate

SETS = ("yeast", "bibtex", "reuters21578", "miml-scenes")
METRICS = ("micro_f1", "macro_f1", "mean_ap")
SEEDS = (0, 1, 2)
RIDGE = {"features": "distances", "loss": "squared", "hidden": (), "references": 1000}
SETTINGS = {
    "defaults": {},
    "`positive_weight=0.75`": {"positive_weight": 0.75},
    '`loss="focal"`': {"loss": "focal"},
    '`loss="asymmetric"`': {"loss": "asymmetric"},
    '`loss="class_balanced"`': {"loss": "class_balanced"},
    "`label_smoothing=0.1`": {"label_smoothing": 0.1},
    '`sampling="class_aware"`': {"sampling": "class_aware"},
    "`dynamic_weights=True`": {"dynamic_weights": True},
    '`correlation="fixed"`': {"correlation": "fixed"},
    '`correlation="learnable"`': {"correlation": "learnable"},
    '`head="graph"`': {"head": "graph"},
    "`contrastive=0.3`": {"contrastive": 0.3},
    "‖Y − ΦWC‖², C fixed": RIDGE | {"correlation": "fixed"},
    "‖Y − ΦWC‖², C learnable": RIDGE | {"correlation": "learnable"},
}


def task_named(name):
    if name != "miml-scenes":
        return public(name)
    from benchmarks.encoders import scenes

    return scenes()


def cell(task, settings):
    figures = []
    for seed in SEEDS:
        scores, labels = answers(NeuralClassifier(random_state=seed, **settings), task)
        metrics = evaluate(task.Y_test, labels, scores)
        figures.append([100 * metrics[name] for name in METRICS])
    spreads = zip(np.mean(figures, axis=0), np.std(figures, axis=0, ddof=1), strict=True)
    return " / ".join(f"{mean:.1f}±{deviation:.1f}" for mean, deviation in spreads)


def main():
    tasks = {name: task_named(name) for name in chosen(SETS)}
    print(f"| setting | {' | '.join(tasks)} |\n|{'---|' * (len(tasks) + 1)}")
    for title, settings in SETTINGS.items():
        cells = [cell(task, settings) for task in tasks.values()]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
