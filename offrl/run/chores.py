"""Evaluating, logging and saving, done while a GPU goes on training."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self


class Chores:
    """Runs jobs in order: at once, or in a background thread. After a job has failed, no later one runs."""

    def __init__(self, background: bool) -> None:
        self._thread = ThreadPoolExecutor(1) if background else None
        self._last: Future | None = None

    def add(self, job: Callable[[], None]) -> None:
        earlier = self._last

        def in_turn() -> None:
            if earlier:
                earlier.result()
            job()

        if self._thread:
            self._last = self._thread.submit(in_turn)
        else:
            job()

    def wait(self) -> None:
        """Raises what a job raised."""
        if self._last:
            self._last.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._thread:
            self._thread.shutdown()
        self.wait()
