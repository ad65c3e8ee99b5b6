"""From settings to checked transitions, labelled and unlabelled, and the task that they are about."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from offrl.data import episodes, generated, sources
from offrl.data.raw import Columns, Raw
from offrl.data.settings import D4RLDataset, DatasetSettings, FileDataset, GeneratedDataset
from offrl.data.transitions import Transitions, hash_arrays
from offrl.envs import choose, simulator
from offrl.envs.catalog import KNOWN
from offrl.envs.settings import ADROIT, EnvSettings
from offrl.envs.task import Task
from offrl.errors import InputError
from offrl.files import derive_seed, digest

log = logging.getLogger(__name__)

ROUNDING = 1e-3  # Actions this far outside their bounds, as a share of the range, are clipped without a word.
STRAY_ROWS = 0.001  # Up to this share of rows may lie further out, and are clipped with a warning.


@dataclass(frozen=True)
class Data:
    task: Task
    labelled: Transitions
    unlabelled: Transitions | None
    heldout: Transitions | None  # Only where there is no simulator
    summary: dict[str, Any]


def load(env: EnvSettings, datasets: Mapping[str, DatasetSettings], reveal: bool = False) -> Data:
    """Rewards come from the source named `dataset` alone. With `reveal`, the others keep theirs too."""
    raws = {key: sources.read(settings, env, key) for key, settings in datasets.items()}
    for key, raw in raws.items():
        if key != "dataset" and not reveal:
            raw.columns.pop("reward", None)
        raw.tidy(key)
    task = _task(env, raws, isinstance(datasets["dataset"], FileDataset))
    summaries = {key: _prepare(raw, datasets[key], env, task, key) for key, raw in raws.items()}

    main = raws.pop("dataset").columns
    empty = np.isnan(main["reward"]) if "reward" in main else np.ones(len(main["action"]), bool)
    heldout = None
    if task.spec is None:
        held = _hold_out(main["last"], ~empty if not empty.all() else empty, env.holdout, datasets["dataset"].seed)
        heldout, empty = _transitions(episodes.take_out(main, held)), empty[~held]
    rest = [episodes.take_out(main, empty), *(raw.columns for raw in raws.values())]
    parts = [part for columns in rest if len(part := _transitions(columns))]
    labelled, unlabelled = _transitions(main), Transitions.join(parts) if parts else None

    summary = summaries.pop("dataset")
    summary["unlabelled"] += sum(other["transitions"] for other in summaries.values())
    summary["unlabelled_sources"] = [
        {name: other[name] for name in ("source", "transitions", "dropped")} for other in summaries.values()
    ]
    summary["heldout"] = len(heldout or ())
    visible = (labelled or None, unlabelled and unlabelled.with_reward(None), heldout)
    summary["hash"] = digest([part and hash_arrays(*part.columns().values()) for part in visible])
    summary["revealed_hash"] = hash_arrays(unlabelled.reward) if unlabelled and unlabelled.reward is not None else None
    return Data(task, labelled, unlabelled, heldout, summary)


def _task(env: EnvSettings, raws: Mapping[str, Raw], from_file: bool) -> Task:
    main = raws["dataset"]
    spec = choose.choose_simulator(env, main.spec)
    if spec:
        made: Any = simulator.make(spec)
        width, low, high = made.observation_space.shape[0], made.action_space.low, made.action_space.high
    else:
        width, low, high = main.columns["observation"].shape[1], *(main.bounds or _action_range(main))
    for raw in raws.values():
        for field, expected in (("observation", width), ("action", len(low))):
            if (found := raw.columns[field].shape[1]) != expected:
                raise raw.error(f"{field} has {found} columns, but {spec.id if spec else main.name} has {expected}.")
    if spec is None and main.bounds is None:
        lows, highs = zip(*map(_action_range, raws.values()), strict=True)
        low, high = np.min(lows, 0), np.max(highs, 0)
    if from_file and (identified := choose.identify(env, main.columns)):
        spec = choose.choose_simulator(env, identified)
    reference = choose.choose_reference(env, spec, None if env.name == "pen" else main.reference)
    return Task(choose.known_name(env, spec), width, *simulator.action_bounds(env, low, high), spec, reference)


def _action_range(raw: Raw) -> tuple[np.ndarray, np.ndarray]:
    return raw.columns["action"].min(0), raw.columns["action"].max(0)


def _prepare(raw: Raw, settings: DatasetSettings, env: EnvSettings, task: Task, key: str) -> dict[str, Any]:
    """Bring one source's columns to their final rows, and describe them."""
    columns = raw.columns
    if "reward" in columns:
        raw.refuse("reward", np.isinf(columns["reward"]), "is infinite")
    _clip_actions(raw, task, settings.clip_actions, key)
    timeouts = settings.timeouts
    if timeouts == "auto" and isinstance(settings, D4RLDataset):  # The v0 demonstrations run on past their timeouts.
        timeouts = "ignore" if env.name in ADROIT and (settings.kind, settings.version) == ("human", "v0") else "keep"
    episodes.mark_ends(raw, _time_limit(env, task.spec), _terminates(task), timeouts, key)
    size = generated.rows_of(settings) if isinstance(settings, GeneratedDataset) else settings.size
    whole = columns["last"]
    if size and size < len(whole):
        picked = episodes.pick_episodes(whole, size, derive_seed("size", settings.seed))
        columns["last"] = whole | ~np.roll(picked, -1)
        columns.update(episodes.take_out(columns, picked))
        whole = whole[picked]

    last = columns["last"]
    reward = columns.get("reward", np.full(len(last), np.nan, np.float32))
    returns = np.add.reduceat(reward, episodes.starts(last), dtype=np.float64)
    returns = returns[whole[last]] if whole.any() else returns
    returns = returns[~np.isnan(returns)]
    usable = columns["next_known"] | columns["terminated"]
    if not usable.any():
        raise raw.error("no row has a successor or ends the task, so there is nothing to learn from.")
    if not usable.all():
        columns["last"] = last | np.roll(~usable, -1)
        episodes.take_out(columns, ~usable)
    return {
        "source": settings.label(env.name),
        "transitions": len(last),
        "dropped": int((~usable).sum()),
        "episodes": int(last.sum()),
        "return_mean": float(returns.mean()) if len(returns) else None,
        "unlabelled": int(np.isnan(reward).sum()),
    }


def _time_limit(env: EnvSettings, spec: EnvSpec | None) -> int | None:
    return spec.max_episode_steps if spec else env.time_limit


def _terminates(task: Task) -> bool:
    """Known tasks are also recognized by their Gymnasium ids."""
    named = [
        known
        for name, known in KNOWN.items()
        if name == task.known or (task.spec and task.spec.id in known.simulators.values())
    ]
    return all(known.terminates for known in named)


def _clip_actions(raw: Raw, task: Task, allowed: bool, key: str) -> None:
    action, low, high = raw.columns["action"], task.action_low, task.action_high
    margin = ROUNDING * (high - low)
    outside = ((action < low - margin) | (action > high + margin)).any(1)
    if outside.any() and not allowed:
        problem = f"{outside.mean():.1%} of rows have an action outside the bounds, first in row {outside.argmax()}."
        if outside.mean() > STRAY_ROWS:
            raise raw.error(
                f"{problem} If they were logged before the system clipped them, set {key}.clip_actions=true. "
                "If the bounds are wrong, set env.action_low and env.action_high."
            )
        log.warning("%s: clipped %d stray actions, the first in row %d.", raw.name, outside.sum(), outside.argmax())
    np.clip(action, low, high, out=action)


def _hold_out(last: np.ndarray, eligible: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Stretches of episodes, since neighbouring rows are too alike to test each other."""
    if eligible.sum() < 2:
        raise InputError("With env=none the dataset needs at least two usable rows: one to train on, one to test.")
    episode = (last.cumsum() - last)[eligible]
    size = min(max(round(share * len(episode)), 1), len(episode) - 1)
    held = np.zeros(len(last), bool)
    held[eligible] = episodes.pick_episodes(np.append(np.diff(episode) > 0, True), size, derive_seed("holdout", seed))
    return held


def _transitions(columns: Columns) -> Transitions:
    rows = Transitions(**{field: column for field, column in columns.items() if field != "last"})
    return rows.with_reward(None) if rows.reward is not None and np.isnan(rows.reward).any() else rows
