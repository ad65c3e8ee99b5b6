"""Finding runs, and sorting them into the cells of a table."""

import csv
import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from offrl.errors import InputError
from offrl.run.directory import Result, RunDirectory, flatten

Facts = dict[str, Any]
METHOD_KEYS = ("algo.", "reward_strategy", "precision")
USUAL = 0.75  # A label leaves out a value that this share of its name's variants have.


@dataclass
class Run:
    path: Path
    status: str  # finished, failed, interrupted, running, waiting or unreadable
    result: Result

    @cached_property
    def task(self) -> Facts:
        """What makes its row."""
        facts = {
            key: value for key, value in flatten(self.result["settings"]).items() if not key.startswith(METHOD_KEYS)
        }
        return facts | {"name": " + ".join(self.result["sources"].values())}

    @cached_property
    def method(self) -> Facts:
        """What makes its column."""
        facts = {key: value for key, value in flatten(self.result["settings"]).items() if key.startswith(METHOD_KEYS)}
        return facts | {"revealed": (self.result["data"] or {}).get("revealed_hash")}

    @cached_property
    def protocol(self) -> Facts:
        return {"train.steps": self.result["planned_steps"]} | flatten({"eval": self.result["eval"]})

    def curves(self, names: Iterable[str]) -> dict[str, dict[float, float]]:
        path = RunDirectory(self.path).metrics
        if not path.exists():
            return {}
        with path.open(newline="") as file:
            header, *rows = list(csv.reader(file)) or [[]]
        columns = {name: header.index(name) for name in names if name in header}
        return {
            name: {float(row[0]): float(row[i]) for row in rows if len(row) > i and row[i]}
            for name, i in columns.items()
        }


def find_runs(root: Path) -> list[Run]:
    runs = []
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if name not in ("wandb", ".sweeps"))
        if "result.json" in files:
            runs.append(_read(RunDirectory(Path(folder))))
    if not runs:
        raise InputError(f"There is no run under {root}.")
    return runs


def _read(directory: RunDirectory) -> Run:
    try:
        result = directory.read_result() or {}
    except InputError as error:
        return Run(directory.path, "unreadable", {"error": str(error)})
    status = result["status"]
    if status != "finished" and directory.is_owned():
        status = "running"
    elif status == "interrupted" and not result["data"]:
        status = "waiting"
    return Run(directory.path, status, result)


def arrange(runs: Sequence[Run]) -> dict[str, dict[str, list[Run]]]:
    """Runs by row label and column label. Labels say whatever tells their runs apart, so only seeds share a cell."""
    runs = [run for run in runs if run.status != "unreadable"]
    rows = _label([run.task["name"] for run in runs], _task_facts(runs))
    methods = [run.result["method"] for run in runs]
    columns = _label(methods, _fill([run.method for run in runs], runs, "revealed"), within=rows)
    protocols = _label([""] * len(runs), [run.protocol for run in runs])
    table: dict[str, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run, row, column, protocol in zip(runs, rows, columns, protocols, strict=True):
        table[row][column + protocol].append(run)
    return {row: dict(sorted(cells.items())) for row, cells in sorted(table.items())}


def _task_facts(runs: Sequence[Run]) -> list[Facts]:
    facts = [
        run.task | {"simulator": run.result["env_id"], "data": (run.result["data"] or {}).get("hash")} for run in runs
    ]
    return _fill(facts, runs, "simulator", "data")


def _fill(facts: list[Facts], runs: Sequence[Run], *keys: str) -> list[Facts]:
    """A run that never read its data is counted with the runs of equal settings that did."""
    settings = [json.dumps([run.task, run.result["method"] if "revealed" in keys else None]) for run in runs]
    known = {
        same: {key: fact[key] for key in keys}
        for same, fact, run in zip(settings, facts, runs, strict=True)
        if run.result["data"]
    }
    return [
        fact if run.result["data"] else fact | known.get(same, {})
        for same, fact, run in zip(settings, facts, runs, strict=True)
    ]


def _label(names: Sequence[str], facts: Sequence[Facts], within: Sequence[str] | None = None) -> list[str]:
    """Each name, with the facts that differ between runs of that name (in the same group, if `within` gives groups)."""
    first: dict[tuple[str, str], Facts] = {}
    telling: dict[str, set[str]] = defaultdict(set)
    for name, fact, group in zip(names, facts, within or names, strict=True):
        other = first.setdefault((name, group), fact)
        telling[name] |= {key for key in fact.keys() | other.keys() if fact.get(key) != other.get(key)}
    variants = [
        (name, tuple(f" {key.removeprefix('algo.')}={_short(key, fact.get(key))}" for key in sorted(telling[name])))
        for name, fact in zip(names, facts, strict=True)
    ]
    total = Counter(name for name, _ in set(variants))
    having = Counter((name, word) for name, words in set(variants) for word in words)
    return [
        name + "".join(word for word in words if having[name, word] < USUAL * total[name]) for name, words in variants
    ]


def _short(key: str, value: Any) -> Any:
    return value[:8] if key in ("data", "revealed") and value else value
