"""A source's columns as they were stored, and the checks that every source shares."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from gymnasium.envs.registration import EnvSpec

from offrl.envs.task import Reference
from offrl.errors import InputError

Columns = dict[str, np.ndarray]

VECTORS = ("observation", "action", "next_observation")
FLAGS = ("terminated", "truncated", "done")
PEAK_OVER_STORED = 3


@dataclass
class Raw:
    name: str  # For messages
    columns: Columns
    spec: EnvSpec | None = None
    reference: Reference | None = None
    bounds: tuple[np.ndarray, np.ndarray] | None = None

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.name}: {problem}")

    def tidy(self, key: str) -> None:
        """Give every column its standard shape and type, or say which row is at fault. `key` names the settings."""
        columns = self.columns
        lengths = columns.pop("episode_lengths", None)
        rows = len(columns["observation"])
        if not rows:
            raise self.error("there are no rows.")
        for field in list(columns):
            if len(columns[field]) != rows:
                raise self.error(f"{field} has {len(columns[field]):,} rows, but observation has {rows:,}.")
            columns[field] = self._standard(field, columns[field])
        if lengths is not None:
            if lengths.sum() != rows or (lengths < 1).any():
                raise self.error(f"episode_lengths adds up to {int(lengths.sum()):,}, but there are {rows:,} rows.")
            columns["episode"] = np.repeat(np.arange(len(lengths)), lengths.ravel().astype(int))
        if "next_observation" in columns and columns["next_observation"].shape != columns["observation"].shape:
            raise self.error(f"next_observation and observation differ in width. See {key}.columns.")
        self.check_finite("observation")
        self.check_finite("action")

    def check_finite(self, field: str) -> None:
        column = self.columns[field]
        if not np.isfinite([column.min(), column.max()]).all():
            self.refuse(field, ~np.isfinite(column), "is empty or not a finite number")

    def refuse(self, field: str, faulty: np.ndarray, problem: str) -> None:
        if faulty.any():
            faulty = np.asarray(faulty.reshape(len(faulty), -1).any(1))
            raise self.error(
                f"{field} in row {faulty.argmax()} {problem} ({faulty.sum():,} such rows, counted from 0)."
            )

    def _standard(self, field: str, column: np.ndarray) -> np.ndarray:
        if field in VECTORS and column.ndim > (2 if column.dtype == np.uint8 else 3):
            raise self.error(f"{field} has the shape {column.shape}, like images. Only vectors of numbers work.")
        if (field not in VECTORS and column.size != len(column)) or not column.size:
            raise self.error(f"{field} has the shape {column.shape}, which does not fit it.")
        if field == "episode":
            return column.ravel()
        if column.dtype.kind not in "biuf":
            raise self.error(f"{field} holds {column.dtype}, not numbers.")
        if field in FLAGS:
            self.refuse(field, ((column != 0) & (column != 1)).ravel(), "is neither 0 nor 1")
            return column.ravel().astype(bool)
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(column.reshape((len(column), -1) if field in VECTORS else -1), np.float32)


def require_memory(name: object, stored_bytes: float) -> None:
    """Refuse data before it is read if loading it would run out of memory."""
    needed, available = PEAK_OVER_STORED * stored_bytes, available_memory()
    if needed > available:
        raise InputError(
            f"{name} needs about {needed / 1e9:,.1f} GB of memory to load, and {available / 1e9:,.1f} GB is available. "
            "Use a part of it, or a machine or job with more memory."
        )


def available_memory() -> float:
    """What is free, within the limit of this process's container or cluster job."""
    limits = [float(psutil.virtual_memory().available)]
    if (membership := Path("/proc/self/cgroup")).exists():
        group = Path("/sys/fs/cgroup", membership.read_text().rpartition("::/")[2].strip())
        files = [folder / "memory.max" for folder in (group, *group.parents)]
        limits += [float(file.read_text().replace("max", "inf")) for file in files if file.exists()]
    return min(limits)
