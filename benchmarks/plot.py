"""Accuracy against time, with one panel for each data set."""

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

OURS, PEERS = "#1f5fbf", "#6b7280"
STYLE = {
    "font.size": 9,
    "font.family": "sans-serif",
    "svg.fonttype": "none",
    "svg.hashsalt": "multilat",  # the same figures give the same file
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@mpl.rc_context(STYLE)
def draw(panels, path):
    figure = Figure(figsize=(9.5, 5), layout="constrained")
    for axes, (name, (measure, points)) in zip(
        figure.subplots(2, 3).flat, panels.items(), strict=True
    ):
        axes.set(title=name, ylabel=measure, xscale="log")
        for index, (title, seconds, value) in enumerate(points):
            colour = PEERS if index else OURS
            axes.scatter(seconds, value, color=colour, s=28 if index else 60)
            offset = {"xytext": (0, 7), "textcoords": "offset points"}
            axes.annotate(title, (seconds, value), ha="center", color=colour, **offset)
        axes.margins(x=0.45, y=0.3)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        low, high = axes.get_xlim()
        steps = (1, 3) if high > 30 * low else (1, 2, 5) if high > 5 * low else (1, 1.5, 2, 3, 5, 7)
        axes.xaxis.set_major_locator(LogLocator(subs=steps, numticks=10))
    figure.supxlabel("seconds to fit and predict (up and to the left is better)", fontsize=9)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
