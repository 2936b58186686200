"""The MLM against its authors' figures and direct NumPy: python -m benchmarks.mlm [SET...]"""

from benchmarks.datasets import public
from benchmarks.harness import Targets, chosen
from benchmarks.runs import run_ours, run_peer
from multilat import MLMClassifier
from multilat.linalg.arrays import densify
from tests.direct_mlm import DirectMLM

METRICS = ("micro_f1", "ranking_loss", "lrap", "macro_f1")
# From the authors' MATLAB code; for medical and bibtex, from the direct version.
EXPECTED = {
    "emotions": {
        "ml": (0.71537, 0.14167, 0.82661, 0.70307),
        "nn": (0.69260,),
        "lls": (0.69511, 0.15488, 0.81298),
        "br": (0.70514, 0.14623, 0.81977),
    },
    "yeast": {
        "ml": (0.67830, 0.16615, 0.76709, 0.40635),
        "nn": (0.66268,),
        "lls": (0.65942, 0.17425, 0.75981),
        "br": (0.66268, 0.16681, 0.76566),
    },
    "enron": {"ml": (0.57054, 0.08079, 0.68436, 0.21242)},
    "medical": {"ml": (0.7649, 0.0302, 0.8813, 0.3154)},
    "bibtex": {"ml": (0.4005, 0.0778, 0.5870, 0.2992)},
}
POWERS = {"emotions": 7.4643, "yeast": 9.1896, "enron": 13.9288, "medical": 256, "bibtex": 128}
SPEED_UPS = {"yeast": 8, "enron": 8, "bibtex": 15}


def direct_numpy(task):
    model = DirectMLM().fit(densify(task.X).astype(float), task.Y)
    scores = model.scores(densify(task.X_test).astype(float))
    return scores, scores >= model.threshold


def main():
    targets = Targets()
    for name in chosen(EXPECTED):
        task, runs = public(name), {}
        for decoder, expected in EXPECTED[name].items():
            runs[decoder] = run = run_ours(name, MLMClassifier(decoder), task)
            gaps = [abs(run.metrics[key] - x) for key, x in zip(METRICS, expected, strict=False)]
            targets.at_most(f"{name} {decoder}: largest difference", max(gaps), 0.001)
        power = runs["ml"].estimator.power_
        targets.at_most(f"{name}: difference in power", abs(power - POWERS[name]), 1e-4)
        speed_up = run_peer(name, direct_numpy, task).seconds / runs["ml"].seconds
        if name in SPEED_UPS:
            targets.at_least(f"{name}: speed-up", speed_up, SPEED_UPS[name])
        if name == "bibtex":
            targets.at_most("bibtex: peak memory, GB", runs["ml"].gigabytes, 1)
    targets.finish()


if __name__ == "__main__":
    main()
