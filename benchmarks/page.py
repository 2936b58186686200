"""Put the measured figures between the markers of docs/benchmarks.md and the README."""

import re
from pathlib import Path

from benchmarks.plot import draw

ROOT = Path(__file__).parents[1]
PAGE, README, PLOT = ROOT / "docs/benchmarks.md", ROOT / "README.md", ROOT / "docs/accuracy.svg"

METRICS = {
    "accuracy": "accuracy",
    "lrap": "LRAP",
    "micro_f1": "micro-F1",
    "macro_f1": "macro-F1",
    "log_loss": "log loss",
}
TITLES = {
    "AutoClassifier()": "multilat",
    "direct_numpy": "direct NumPy",
    "forest_per_label": "forest per label",
    "label_tree": "label tree",
    "libmultilabel": "LibMultiLabel",
    "tuned_logistic": "tuned logistic",
    "tutorial_loop": "PyTorch tutorial loop",
    "xgboost": "XGBoost",
}
HEADLINE = {
    "yeast": "yeast: a table",
    "bibtex": "bibtex: sparse",
    "delicious": "delicious: 983 labels",
    "reuters21578": "Reuters: English news",
    "duee-zh": "DuEE: Chinese news",
    "mnist": "MNIST: digits",
}
_DEFAULT_MODEL_SECTIONS = ("tables", "text", "mnist")


def write_pages(results):
    blocks = {name: section(**found) for name, found in results.items()}
    fill(PAGE, blocks | {"losses": losses(results)})
    sections = [results[name] for name in _DEFAULT_MODEL_SECTIONS if name in results]
    found = contests([record for part in sections for record in part["records"]])
    if found.keys() >= HEADLINE.keys():
        panels = {name: panel(found[data]) for data, name in HEADLINE.items()}
        fill(README, {"headline": headline(panels)})
        draw(panels, PLOT)


def fill(path, blocks):
    def filled(match):
        name = match[1]
        return f"<!-- {name} -->\n{blocks[name]}\n<!-- /{name} -->" if name in blocks else match[0]

    pattern = re.compile(r"<!-- (\w+) -->.*?<!-- /\1 -->", re.DOTALL)
    path.write_text(pattern.sub(filled, path.read_text()))


def section(machine, records):
    runs = [record for record in records if "method" in record]
    figures = [record for record in records if "figure" in record]
    rows = [
        (found["figure"], number(found["value"]), verdict(found) if "met" in found else "")
        for found in figures
    ]
    listed = table(("figure", "value", "target"), rows)
    if runs:
        folded = f"<details><summary>Targets and other figures</summary>\n\n{listed}\n\n</details>"
        listed = f"{run_table(runs)}\n\n{folded}"
    return f"{listed}\n\nMeasured on {machine}."


def run_table(runs):
    keys = [key for key in METRICS if any(key in run for run in runs)]
    rows = [
        (
            run["data"] if not index or run["data"] != runs[index - 1]["data"] else "",
            title(run),
            *(f"{run[key]:.4f}" if key in run else "" for key in keys),
            number(run["seconds"], 3),
            f"{run['gb']:.2f}",
        )
        for index, run in enumerate(runs)
    ]
    return table(("data", "method", *(METRICS[key] for key in keys), "seconds", "GB"), rows)


def losses(results):
    """Every missed target, and everything in which a peer beats our first run on the same data."""
    rows = []
    for name, found in results.items():
        for data, (ours, *peers) in contests(found["records"]).items():
            for key, label in (METRICS | {"seconds": "seconds", "gb": "memory, GB"}).items():
                sign = 1 if key in ("log_loss", "seconds", "gb") else -1
                rivals = [peer for peer in peers if key in peer and key in ours]
                best = min(rivals, key=lambda peer: sign * peer[key], default=None)
                if best and sign * float(number(ours[key], 3)) > sign * float(number(best[key], 3)):
                    theirs = f"{number(best[key], 3)} for {title(best)}"
                    rows.append((name, f"{data}: {label}", number(ours[key], 3), theirs))
        rows += [
            (name, record["figure"], number(record["value"]), f"a target of {record['target']}")
            for record in found["records"]
            if record.get("met") is False
        ]
    return table(("section", "figure", "multilat", "against"), rows)


def contests(records):
    """For each data set, our first run and then the peers' runs."""
    found = {}
    for run in records:
        if run.get("ours"):
            found.setdefault(run["data"], [run])
    for run in records:
        if run.get("ours") is False and run["data"] in found:
            found[run["data"]].append(run)
    return found


def panel(runs):
    """The measure's name, and each method's (title, seconds, value), ours first."""
    key = "accuracy" if "micro_f1" not in runs[0] else "micro_f1"
    return METRICS[key], [(title(run), run["seconds"], run[key]) for run in runs]


def headline(panels):
    rows = []
    for name, (measure, ((_, seconds, value), *peers)) in panels.items():
        peer, peer_seconds, peer_value = max(peers, key=lambda point: point[2])
        ours = f"**{value:.3f}** in {number(seconds, 2)} s"
        rows.append(
            (name, measure, ours, f"{peer}: {peer_value:.3f} in {number(peer_seconds, 2)} s")
        )
    return table(("data", "measure", "multilat", "the most accurate peer"), rows)


def title(run):
    return TITLES.get(run["method"], f"`{run['method']}`")


def verdict(found):
    return found["target"] + ("" if found["met"] else ", **missed**")


def number(value, digits=4):
    return f"{value:.0f}" if abs(value) >= 10**digits - 0.5 else f"{value:.{digits}g}"


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
