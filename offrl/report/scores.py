"""The figures in a table: a cell's mean over seeds, the published one, and the interquartile mean over tasks."""

import csv
import functools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from offrl.report.runs import Run

MEASURES = ("normalized_score", "return_mean", "action_error")
RESAMPLES = 2000
POSTER_LABELLED_ROWS = 10_000


@dataclass(frozen=True)
class Published:
    mean: float
    source: str
    version: str


@dataclass(frozen=True)
class Cell:
    measure: str
    values: list[float]  # One for each finished seed
    planned: int
    borrowed: bool
    published: Published | None

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Cell":
        """A seed counts once, even if its directory was copied."""
        finished = list({run.result["seed"]: run.result for run in runs if run.status == "finished"}.values())
        measure = next((name for name in MEASURES if finished and finished[0][name] is not None), "")
        borrowed = any(result["reference"] and result["reference"]["borrowed"] for result in finished)
        planned = len({run.result["seed"] for run in runs})
        return cls(measure, [result[measure] for result in finished], planned, borrowed, published(runs[0]))

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.values) if self.values else None

    @property
    def deviation(self) -> float | None:
        return float(np.std(self.values, ddof=1)) if len(self.values) > 1 else None


def published(run: Run) -> Published | None:
    """D4RL's figure for the run's method, task and kind of data, on the same version if there is one."""
    settings = run.result["settings"]
    dataset, unlabelled = settings["dataset"], settings.get("unlabelled", {})
    if dataset.get("family") not in ("d4rl", "generated") or len(run.result["sources"]) > 2:
        return None
    kind = dataset["kind"]
    if (kind, dataset["size"], unlabelled.get("kind")) == ("expert", POSTER_LABELLED_ROWS, "random"):
        kind = "poster"
    elif unlabelled or dataset["size"]:
        return None
    figures = _published().get(
        (run.result["method"].replace("uwac_released", "uwac"), settings["env"]["name"], kind), []
    )
    return min(figures, key=lambda figure: dataset.get("version", "v2") not in figure.version, default=None)


@functools.cache
def _published() -> dict[tuple[str, str, str], list[Published]]:
    figures: dict[tuple[str, str, str], list[Published]] = {}
    with Path(__file__).with_name("published.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            figure = Published(float(row["mean"]), row["source"], row["version"])
            figures.setdefault((row["method"], row["task"], row["kind"]), []).append(figure)
    return figures


def interquartile_mean(tasks: Sequence[Sequence[float]]) -> tuple[float, float, float]:
    """The mean of the middle half of all runs, and its 95% interval from resampling the seeds within each task.

    Every task weighs the same: the seeds that it has stand in for those that it lacks.
    """
    seeds = max(map(len, tasks))
    weights = np.concatenate([np.full(len(scores), seeds / len(scores)) for scores in tasks])
    runs = seeds * len(tasks)

    def middle(scores: np.ndarray) -> np.ndarray:
        ranks = weights[scores.argsort()].cumsum(-1).clip(runs // 4, runs - runs // 4)
        return np.average(np.sort(scores), -1, np.diff(ranks, prepend=runs // 4))

    rng = np.random.default_rng(0)
    resampled = np.hstack([rng.choice(scores, (RESAMPLES, len(scores))) for scores in tasks])
    low, high = np.percentile(middle(resampled), [2.5, 97.5])
    return float(middle(np.concatenate(tasks))), float(low), float(high)
