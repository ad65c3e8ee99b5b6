"""Finding each field among the names in a file."""

import re
from collections.abc import Collection

from offrl.data.raw import VECTORS
from offrl.data.settings import ColumnNames
from offrl.errors import InputError

USUAL = {
    "observation": ("obs", "observation", "observations", "state", "states"),
    "action": ("action", "actions", "act", "acts"),
    "next_observation": ("next_obs", "next_observation", "next_observations", "next_state", "next_states"),
    "reward": ("reward", "rewards", "rews"),
    "terminated": ("terminated", "terminals", "terminal", "terminations"),
    "truncated": ("truncated", "timeouts", "timeout", "truncations", "episode_terminals"),
    "done": ("done", "dones"),
    "episode": ("episode", "episode_id"),
    "episode_lengths": ("episode_lengths",),
}


def canonical(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def locate(
    file: object, names: Collection[str], given: ColumnNames | None, key: str, numbered: bool
) -> dict[str, list[str]]:
    """The names that make up each field. With `numbered`, `obs` also stands for `obs_0`, `obs_1` and so on."""
    found = {}
    for field, usual in USUAL.items():
        choice = getattr(given, field, None)
        if choice is False or (field == "done" and ("terminated" in found or (given and given.terminated is False))):
            continue
        spread = numbered and field in VECTORS
        if choice is None:
            matches = [match for name in usual if (match := _match(file, names, name, spread))]
            if len(matches) > 1:
                raise InputError(
                    f"{file}: {matches[0][0]} and {matches[1][0]} could both be {field}. Set {key}.columns.{field}."
                )
            if matches:
                found[field] = matches[0]
        else:
            parts = [_match(file, names, name, spread) for name in ([choice] if isinstance(choice, str) else choice)]
            if not all(parts):
                raise InputError(f"{file}: {key}.columns.{field}={choice} is not among its names: {_listed(names)}.")
            found[field] = [name for part in parts for name in part]
    for field in ("observation", "action"):
        if field not in found:
            raise InputError(f"{file}: found no {field} among {_listed(names)}. Name it with {key}.columns.{field}=...")
    if not found.keys() & {"terminated", "done"} and not (given and given.terminated is False):
        raise InputError(
            f"{file}: found no terminated flag among {_listed(names)}. Name it with {key}.columns.terminated=..., "
            f"or set {key}.columns.terminated=false if the task never ends by itself."
        )
    return found


def _match(file: object, names: Collection[str], wanted: str, numbered: bool) -> list[str]:
    stem = canonical(wanted)
    exact = [name for name in names if canonical(name) == stem]
    pattern = re.compile(rf"{re.escape(stem)}_?(\d+)(_\d+)?")  # DuckDB adds the second number to a repeated name.
    series = sorted((int(match[1]), name) for name in names if (match := pattern.fullmatch(canonical(name))))
    if len(exact) > 1 or (exact and any(canonical(name) == f"{stem}_1" for name in names)):
        raise InputError(f"{file}: more than one column is named {wanted}.")
    if exact or not numbered or not series:
        return exact
    for expected, (number, name) in enumerate(series, min(series[0][0], 1)):
        if number != expected:
            problem = f"{stem}_{expected} is missing" if number > expected else f"{stem}_{number} is there twice"
            raise InputError(f"{file}: {problem}, before {name}.")
    return [name for _, name in series]


def _listed(names: Collection[str]) -> str:
    return ", ".join(list(names)[:40]) + (", ..." if len(names) > 40 else "")
