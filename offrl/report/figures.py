"""Curves of the return beside the Q-target, and histograms of uncertainty."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from offrl.files import atomic

Curve = Mapping[float, float]  # Values by update
Curves = Mapping[str, Curve]  # By metric

SCORES = {
    "eval/normalized_score": "Normalized return",
    "eval/return": "Return",
    "eval/action_error": "Held-out action error",
}
VALUES = {"critic/q_target": "Q-target", "actor/loss": "Cloning loss"}
DISCOUNTED = "eval/discounted_return"
DIVERGED = 20  # A run whose Q-target reaches this many times another's would flatten it on a linear axis.
DRAWN = (*SCORES, *VALUES, DISCOUNTED)


def draw_run(history: Sequence[Mapping[str, float]], title: str, path: Path) -> None:
    curves = {name: {row["step"]: row[name] for row in history if name in row} for name in DRAWN}
    draw({"": [curves]}, title, path)


def draw(methods: Mapping[str, Sequence[Curves]], title: str, path: Path) -> None:
    """A line for each method: the mean over its runs, in a band of one deviation."""
    columns = 1 if max(map(len, methods)) > 40 else 3
    legend_inches = 0.1 + 0.22 * -(-len(methods) // columns) if any(methods) else 0
    figure = Figure(figsize=(10, height := 3.8 + legend_inches))
    figure.subplots_adjust(0.08, (0.55 + legend_inches) / height, 0.98, 1 - 0.45 / height, wspace=0.22)
    figure.suptitle(title, parse_math=False)
    every_run = [run for runs in methods.values() for run in runs]
    lines = {}
    for axes, choices in zip(figure.subplots(1, 2), (SCORES, VALUES), strict=True):
        name = next((name for name in choices if any(run.get(name) for run in every_run)), next(iter(choices)))
        axes.set(xlabel="Updates", ylabel=choices[name])
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        for number, (method, runs) in enumerate(methods.items()):
            style = {"color": f"C{number % 10}", "linestyle": ("-", "-.", ":")[number // 10 % 3]}
            lines[method] = _band(axes, [run.get(name, {}) for run in runs], style)
        peaks = [max(map(abs, run[name].values())) for run in every_run if run.get(name)]
        if name == "critic/q_target" and peaks and max(peaks) > DIVERGED * min(peaks) > 0:
            # Ticks fall on powers of ten, and one inside the linear part would sit on top of zero's.
            axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(min(peaks))))
        if name == "critic/q_target" and len(methods) == 1 and every_run[0].get(DISCOUNTED):
            _band(
                axes,
                [run[DISCOUNTED] for run in every_run],
                {"color": "grey", "linestyle": "--", "label": "Discounted return in evaluation"},
            )
            axes.legend()
    if any(methods):
        legend = figure.legend(lines.values(), lines, loc="lower center", ncols=columns, frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    with atomic(path) as draft:
        figure.savefig(draft, dpi=110)


def _band(axes: Axes, curves: Sequence[Curve], style: dict) -> Line2D:
    steps = sorted(set.intersection(*map(set, curves)))
    values = np.array([[curve[step] for step in steps] for curve in curves])
    mean = values.mean(0)
    if len(curves) > 1 and steps:
        deviation = values.std(0, ddof=1)
        axes.fill_between(steps, mean - deviation, mean + deviation, color=style["color"], alpha=0.2, linewidth=0)
    return axes.plot(steps, mean, marker="." if len(steps) < 30 else "", **style)[0]


def draw_histograms(uncertainties: Mapping[str, np.ndarray], title: str, path: Path) -> None:
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    figure.suptitle(title, parse_math=False, fontsize="medium", wrap=True)
    axes = figure.subplots()
    logarithms = {name: np.log10(values.clip(min=1e-12)) for name, values in uncertainties.items()}
    bins = np.histogram_bin_edges(np.concatenate(list(logarithms.values())), 80).tolist()
    for name, values in logarithms.items():
        axes.hist(values, bins, alpha=0.6, label=name)
    axes.set(xlabel="Uncertainty (log10)", ylabel="Rows")
    axes.legend()
    with atomic(path) as draft:
        figure.savefig(draft, dpi=110)
