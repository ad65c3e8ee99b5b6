"""What result.json says, and the summary that a run prints at its end."""

import platform
import statistics
import subprocess
from collections.abc import Sequence
from importlib.metadata import distributions
from pathlib import Path

from offrl.run.directory import Result, Row, RunDirectory
from offrl.run.settings import RunSettings
from offrl.schema import plain

LIBRARIES = ("offrl", "torch", "numpy", "gymnasium", "gymnasium-robotics", "mujoco", "minari", "hydra-core", "wandb")
SCORES = {
    "return_mean": "eval/return",
    "normalized_score": "eval/normalized_score",
    "success_rate": "eval/success_rate",
    "action_error": "eval/action_error",
    "bellman_error": "eval/bellman_error",
}


def unstarted(settings: RunSettings) -> Result:
    """What the settings alone say. The status stays `interrupted` until the run says otherwise, as a kill cannot."""
    return {
        "status": "interrupted",
        "steps": 0,
        "planned_steps": settings.train.steps,
        **scores([], 0),
        "updates_per_second": None,
        "eval": plain(settings.eval),
        "method": settings.method(),
        "seed": settings.seed,
        "env_id": None,
        "sources": {key: dataset.label(settings.env.name) for key, dataset in settings.datasets().items()},
        "data": None,
        "settings": settings.identity(),
    }


def scores_in(row: Row) -> Row:
    return {name: value for name, value in row.items() if name.startswith("eval/")}


def scores(history: Sequence[Row], last: float) -> Result:
    """Means over the evaluations in the last share of the run, and at least the final one. Never the best one."""
    rows = [row for row in history if scores_in(row)]
    end = rows[-1]["step"] if rows else 0
    window = [row for row in rows if row["step"] > round(end * (1 - last), 6)] or rows[-1:]
    means = {
        key: statistics.fmean(row[name] for row in window) if window and name in window[-1] else None
        for key, name in SCORES.items()
    }
    final = {key: rows[-1].get(name) if rows else None for key, name in SCORES.items()}
    return means | {"evaluations_averaged": len(window), "final": final}


def provenance() -> Result:
    root, commit = Path(__file__).resolve().parents[2], None
    if (root / ".git").exists():
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        commit = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip() or None
    installed = {name: found.version for name in LIBRARIES for found in distributions(name=name)}
    return {"versions": {"python": platform.python_version()} | installed, "commit": commit}


def describe_data(result: Result) -> str:
    data = result["data"]
    parts = [f"{data['episodes']:,} episodes", f"{data['transitions']:,} transitions"]
    if data["return_mean"] is not None:
        parts.append(f"return {data['return_mean']:.1f}")
    if data["dropped"]:
        parts.append(f"{data['dropped']:,} rows dropped for want of a successor")
    if data["unlabelled"]:
        parts.append(f"{data['unlabelled']:,} unlabelled rows")
    return f"{' + '.join(result['sources'].values())}: {', '.join(parts)}"


def summary(result: Result, directory: RunDirectory) -> str:
    lines = {"Data": describe_data(result)}
    protocol = f"mean of the last {result['evaluations_averaged']} evaluation(s)"
    if result["return_mean"] is not None:
        lines["Return"] = f"{result['return_mean']:.1f} in {result['env_id']} ({protocol})"
    if result["normalized_score"] is not None:
        reference = result["reference"]
        borrowed = ", borrowed from another simulator" if reference["borrowed"] else ""
        lines["Score"] = f"{result['normalized_score']:.1f} (reference returns: {reference['source']}{borrowed})"
    for key in ("success_rate", "action_error", "bellman_error"):
        if result[key] is not None:
            lines[key.replace("_", " ").capitalize()] = f"{result[key]:.4g} ({protocol})"
    if speed := result["updates_per_second"]:
        mode = "compiled" if result["compile"] else "eager"
        lines["Speed"] = f"{speed:,.1f} updates/s ({result['device']}, {result['precision']}, {mode})"
    files = (
        directory.result,
        directory.metrics,
        directory.curves,
        directory.policy,
        directory.checkpoint,
        directory.config,
    )
    lines["Directory"] = str(directory.path)
    lines["Files"] = ", ".join(file.name for file in files if file.exists())
    if offline := sorted(directory.path.glob("wandb/offline-run-*")):
        lines["W&B"] = f"offline. To upload it: wandb sync {offline[-1]}"
    elif any(directory.path.glob("wandb/run-*")):
        lines["W&B"] = f"online, run {result['wandb_id']}"
    heading = f"Finished {result['method']}, seed {result['seed']}, after {result['steps']:,} updates"
    return "\n".join([heading, *(f"  {name:<14}{text}" for name, text in lines.items())])
