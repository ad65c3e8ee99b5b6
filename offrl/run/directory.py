"""A run's directory: who owns it, what it holds, and when it may be written."""

import csv
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from offrl.errors import InputError
from offrl.files import atomic, write_text
from offrl.run.stored import completed

FORMAT = 1
Row = dict[str, float]
Result = dict[str, Any]


class RunDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.metrics = path / "metrics.csv"
        self.result = path / "result.json"
        self.curves = path / "curves.png"
        self.checkpoint = path / "checkpoint.pt"
        self.policy = path / "policy.pt2"
        self.traceback = path / "traceback.txt"
        self.lock = path / ".lock"
        self._columns: list[str] = []

    @contextmanager
    def owned(self) -> Iterator[None]:
        """The lock is the operating system's, so a killed process leaves none behind."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.lock).acquire(timeout=1)
        except Timeout:
            raise InputError(f"Another process owns {self.path}: this run is already running.") from None
        except OSError as error:
            raise InputError(f"Cannot write the run's directory: {error}") from error
        with lock:
            yield

    def is_owned(self) -> bool:
        if not (self.lock.exists() and os.access(self.lock, os.W_OK)):
            return False
        try:
            with FileLock(self.lock, timeout=0):
                return False
        except Timeout:
            return True

    def read_result(self) -> Result | None:
        if not self.result.exists():
            return None
        try:
            result = json.loads(self.result.read_bytes())
            version = result["format_version"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.result} is damaged, or is not a result of this program.") from error
        if version > FORMAT:
            raise InputError(f"{self.result} has format {version}, from a later release. Upgrade offrl to read it.")
        return result | {"settings": completed(result["settings"])}

    def write_result(self, result: Result) -> None:
        write_text(self.result, json.dumps({"format_version": FORMAT} | result, indent=1) + "\n")

    def earlier_work(self) -> Result | None:
        """The result of a run that has something to lose here, if there is one."""
        result = self.read_result()
        if result is None:
            files = (self.config, self.metrics, self.curves, self.checkpoint, self.policy, self.traceback)
            if found := [file.name for file in files if file.exists()]:
                raise InputError(f"{self.path} holds {', '.join(found)}, but no result.json. Choose another run_dir.")
        return result if result and (result["steps"] or self.checkpoint.exists()) else None

    def write_metrics(self, history: Sequence[Row]) -> None:
        self._columns = list(dict.fromkeys(["step", *(name for row in history for name in row)]))
        with atomic(self.metrics) as draft, draft.open("w", newline="") as file:
            writer = csv.DictWriter(file, self._columns)
            writer.writeheader()
            writer.writerows(history)

    def append_metrics(self, history: Sequence[Row]) -> None:
        """Add the last row of `history` to the file, which holds the others."""
        if history[-1].keys() - set(self._columns):
            self.write_metrics(history)
        else:
            with self.metrics.open("a", newline="") as file:
                csv.DictWriter(file, self._columns).writerow(history[-1])


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
