"""The training loop that serves every agent."""

import math
import sys
import time
from collections.abc import Callable

import torch
from tqdm import tqdm

from offrl import checkpoint
from offrl.learner import Learner
from offrl.run.directory import Row, RunDirectory
from offrl.run.result import scores_in
from offrl.run.settings import RunSettings
from offrl.signals import Stopped, deferred_signals


class Loop:
    """Holds all that an exact resume needs: the learner's state and the rows logged so far."""

    def __init__(self, settings: RunSettings, learner: Learner, directory: RunDirectory) -> None:
        self.settings, self.learner, self.directory = settings, learner, directory
        self.history: list[Row] = []
        self.timed_updates, self.timed_seconds = 0, 0.0
        if directory.checkpoint.exists():
            state = checkpoint.load(directory.checkpoint)
            learner.load_state_dict(state["learner"])
            self.history, (self.timed_updates, self.timed_seconds) = state["history"], state["timed"]
        directory.write_metrics(self.history)

    @property
    def updates_per_second(self) -> float | None:
        return self.timed_updates / self.timed_seconds if self.timed_updates else None

    def run(
        self, evaluate: Callable[[], Row], send: Callable[[Row], None], saved: Callable[[], None], bar: bool
    ) -> None:
        settings, learner, steps = self.settings, self.learner, self.settings.train.steps
        intervals = (settings.log.every, settings.eval.every, settings.checkpoint.every)
        progress = tqdm(total=steps, initial=learner.step, unit="update", disable=None if bar else True)
        if learner.step == steps and not (
            self.history and self.history[-1]["step"] == steps and scores_in(self.history[-1])
        ):
            row = self.history.pop() if self.history and self.history[-1]["step"] == steps else {"step": steps}
            self.history.append(row | evaluate())  # The run was shortened to the very update where it had stopped.
            self.directory.write_metrics(self.history)
        for row in self.history:
            send(row)
        with progress, deferred_signals() as signals:
            while learner.step < steps:
                until = min(steps, *((learner.step // every + 1) * every for every in intervals))
                speed = self._advance(until, signals, progress)
                log_due, eval_due, save_due = (
                    learner.step % every == 0 or learner.step == steps for every in intervals
                )
                metrics = learner.metrics(reset=log_due or eval_due)
                if log_due or eval_due:
                    scores = evaluate() if eval_due and _finite(metrics) else {}
                    self.history.append({"step": learner.step} | scores | metrics | speed)
                    self.directory.append_metrics(self.history)
                    send(self.history[-1])
                    if scores:
                        progress.write(self._describe(self.history[-1]), sys.stderr)
                stop = bool(signals)
                if not _finite(metrics):
                    names = [name for name, value in metrics.items() if not math.isfinite(value)]
                    raise FloatingPointError(
                        f"Training diverged by update {learner.step}: {', '.join(names)} not finite."
                    )
                if save_due or stop:
                    self._save()
                    saved()
                if stop:
                    raise Stopped(signals[0])

    def _advance(self, until: int, signals: list[int], progress: tqdm) -> Row:
        """Update up to step `until` or a signal, and time it. A process's first update compiles, and is not timed."""
        learner, start, began = self.learner, self.learner.step, time.perf_counter()
        while True:
            learner.update()
            progress.update()
            if learner.calls == 1:
                start, began = learner.step, time.perf_counter()
            if learner.step == until or signals:
                break
        if learner.cuda:
            torch.cuda.synchronize()
        if learner.step == start:
            return {}
        updates, seconds = learner.step - start, time.perf_counter() - began
        self.timed_updates += updates
        self.timed_seconds += seconds
        return {"train/updates_per_second": updates / seconds}

    def _save(self) -> None:
        if not all(weight.isfinite().all() for weight in self.learner.model.parameters()):
            raise FloatingPointError(f"Training diverged by update {self.learner.step}: some weights are not finite.")
        timed = [self.timed_updates, self.timed_seconds]
        checkpoint.save(
            self.directory.checkpoint, {"learner": self.learner.state_dict(), "history": self.history, "timed": timed}
        )

    def _describe(self, row: Row) -> str:
        names = ("eval/return", "eval/normalized_score", "eval/action_error", "eval/bellman_error", "critic/q_target")
        values = "  ".join(f"{name.partition('/')[2]} {row[name]:.5g}" for name in names if name in row)
        return f"{self.settings.method()} seed {self.settings.seed}  update {row['step']:,}  {values}"


def _finite(metrics: Row) -> bool:
    return all(map(math.isfinite, metrics.values()))
