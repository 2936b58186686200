"""The default model on raw text, against LibMultiLabel: python -m benchmarks.text [SET...]"""

from benchmarks.datasets import public
from benchmarks.harness import Targets, chosen
from benchmarks.peers import libmultilabel
from benchmarks.runs import run_ours, run_peer
from multilat import AutoClassifier, evaluate

MICRO_AND_MACRO = {
    "reuters21578": (0.895, 0.620),
    "duee-zh": (0.935, 0.925),
    "goemotions": (0.572, 0.478),
}
KEYS = ("micro_f1", "macro_f1 with thresholds for it")
SPEED_UPS = {"reuters21578": 3, "goemotions": 5}
BEST_FINE_TUNED_BERT = (0.907, 0.645)  # on Reuters; Huang et al., EMNLP 2021


def main():
    targets = Targets()
    for name in chosen(MICRO_AND_MACRO):
        task = public(name)
        ours = run_ours(name, AutoClassifier(), task)
        for_macro = ours.estimator.set_params(threshold="macro_f1").predict(task.X_test)
        found = ours.metrics["micro_f1"], evaluate(task.Y_test, for_macro)["macro_f1"]
        goals = [MICRO_AND_MACRO[name], *[BEST_FINE_TUNED_BERT] * (name == "reuters21578")]
        for goal in goals:
            for key, value, wanted in zip(KEYS, found, goal, strict=True):
                targets.at_least(f"{name}: {key}", value, wanted)
        estimate = ours.estimator.set_params(threshold="micro_f1").estimate().metrics["micro_f1"]
        targets.figure(f"{name}: micro_f1 as estimated, with no test rows", estimate)
        speed_up = run_peer(name, libmultilabel, task).seconds / ours.seconds
        if name in SPEED_UPS:
            targets.at_least(f"{name}: speed-up", speed_up, SPEED_UPS[name])
        if ours.estimator.summary_["route"] == "exact":
            forced = run_ours(name, AutoClassifier(route="iterative"), task).metrics["micro_f1"]
            targets.at_most(f"{name}: loss on the large-data route", found[0] - forced, 0.005)
        if name == "reuters21578":
            targets.at_most(f"{name}: peak memory, GB", ours.gigabytes, 1.5)
    targets.finish()


if __name__ == "__main__":
    main()
