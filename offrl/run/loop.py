"""The training loop that serves every agent."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch.utils._pytree import tree_map_only
from tqdm import tqdm

from offrl import checkpoint
from offrl.console import remark
from offrl.learner import Learner
from offrl.run.chores import Chores
from offrl.run.directory import Row, RunDirectory
from offrl.run.result import scores_in
from offrl.run.settings import RunSettings
from offrl.signals import Stopped, deferred_signals

SHOWN = ("eval/return", "eval/normalized_score", "eval/action_error", "eval/bellman_error", "critic/q_target")


class Loop:
    """Holds all that an exact resume needs: the learner's state and the rows logged so far.

    `evaluate` takes what it needs from the agent, and returns the slow rest of the work.
    """

    def __init__(
        self,
        settings: RunSettings,
        learner: Learner,
        directory: RunDirectory,
        evaluate: Callable[[], Callable[[], Row]],
        send: Callable[[Row], None],
    ) -> None:
        self.settings, self.learner, self.directory = settings, learner, directory
        self.evaluate, self.send = evaluate, send
        self.history: list[Row] = []
        self.timed_updates = 0
        self.seconds = dict.fromkeys(("updating", "evaluating", "logging", "saving", "waiting"), 0.0)
        if directory.checkpoint.exists():
            state = checkpoint.load(directory.checkpoint)
            learner.load_state_dict(state["learner"])
            self.history, self.timed_updates = state["history"], state["timed_updates"]
            self.seconds |= state["seconds"]

    @property
    def updates_per_second(self) -> float | None:
        return self.timed_updates / self.seconds["updating"] if self.timed_updates else None

    def run(self, saved: Callable[[int], None], bar: bool) -> None:
        """Calls `saved` with the step of each checkpoint. Raises Stopped, once all is saved, if a signal says so."""
        settings, learner, steps = self.settings, self.learner, self.settings.train.steps
        intervals = (settings.log.every, settings.eval.every, settings.checkpoint.every)
        self._catch_up()
        progress = tqdm(total=steps, initial=learner.step, unit="update", disable=None if bar else True)
        with progress, deferred_signals() as signals, Chores(background=learner.cuda) as chores:
            while learner.step < steps:
                until = min(steps, *((learner.step // every + 1) * every for every in intervals))
                speed = self._advance(until, signals, progress)
                log, evaluate, save = (learner.step % every == 0 or learner.step == steps for every in intervals)
                metrics = learner.metrics(reset=log or evaluate)
                faulty = [name for name, value in metrics.items() if not math.isfinite(value)]
                stop = bool(signals)
                if evaluate or save or stop:
                    with self._timed("waiting"):
                        chores.wait()  # So that neither results nor copies of the state pile up
                if log or evaluate:
                    with self._timed("evaluating"):
                        play = self.evaluate() if evaluate and not faulty else None
                    chores.add(partial(self._log, learner.step, metrics | speed, play))
                if faulty:
                    raise self._diverged(", ".join(faulty))
                if save or stop:
                    chores.add(partial(self._save, self._snapshot()))
                    chores.add(partial(saved, learner.step))
                if stop:
                    raise Stopped(signals[0])

    def _catch_up(self) -> None:
        """Bring the logs to the checkpoint. A run that was shortened to where it had stopped gets its last score."""
        if (step := self.learner.step) == self.settings.train.steps:
            row: Row = self.history.pop() if self.history and self.history[-1]["step"] == step else {"step": step}
            self.history.append(row | (scores_in(row) or self.evaluate()()))
        self.directory.write_metrics(self.history)
        for row in self.history:
            self.send(row)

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
        self.seconds["updating"] += seconds
        return {"train/updates_per_second": updates / seconds}

    def _log(self, step: int, metrics: Row, play: Callable[[], Row] | None) -> None:
        with self._timed("evaluating"):
            row = {"step": step} | (play() if play else {}) | metrics
        with self._timed("logging"):
            self.history.append(row)
            self.directory.append_metrics(self.history)
            self.send(row)
        if play:
            values = "  ".join(f"{name.partition('/')[2]} {row[name]:.5g}" for name in SHOWN if name in row)
            run = f"{self.settings.method()} seed {self.settings.seed}"
            with tqdm.external_write_mode():
                remark(f"{run}  update {step:,}  {values}")

    def _snapshot(self) -> dict[str, Any]:
        """A copy that later updates leave alone."""
        with self._timed("saving"):
            if not all(weight.isfinite().all() for weight in self.learner.model.parameters()):
                raise self._diverged("some weights")
            learner = tree_map_only(torch.Tensor, lambda x: x.to("cpu", copy=True), self.learner.state_dict())
            return {"learner": learner, "timed_updates": self.timed_updates, "seconds": dict(self.seconds)}

    def _save(self, snapshot: dict[str, Any]) -> None:
        with self._timed("saving"):
            checkpoint.save(self.directory.checkpoint, snapshot | {"history": self.history})

    def _diverged(self, what: str) -> FloatingPointError:
        return FloatingPointError(f"Training diverged by update {self.learner.step}. Not finite: {what}.")

    @contextmanager
    def _timed(self, activity: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds[activity] += time.perf_counter() - began
