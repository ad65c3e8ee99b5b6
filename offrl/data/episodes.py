"""Where episodes end, which ends are true terminations, and which rows have a known successor."""

import numpy as np

from offrl.data.raw import Columns, Raw

TYPICAL_STEPS = 10_000
RESET_JUMP, PLAIN_STEP = 3.0, 1.5  # In typical steps


def mark_ends(raw: Raw, time_limit: int | None, terminates: bool, timeouts: str, key: str) -> None:
    """Leave `terminated`, `last`, `next_observation` and `next_known` in place of the stored flags."""
    columns = raw.columns
    nowhere = np.zeros(len(columns["observation"]), bool)
    knows_timeouts = "truncated" in columns or timeouts == "ignore"
    truncated, episode = columns.pop("truncated", nowhere), columns.pop("episode", None)
    if "done" in columns and not (knows_timeouts or time_limit):
        raise raw.error(
            "a done flag does not say whether the task ended or time ran out. Set env.time_limit, or "
            f"{key}.columns.terminated=<the flag> if it always ended, "
            f"or {key}.columns.truncated=<the flag> if it never did."
        )
    terminated = columns.pop("done") & ~truncated if "done" in columns else columns.pop("terminated", nowhere)
    if timeouts == "ignore":
        truncated = nowhere
    elif timeouts == "auto" and episode is None and "next_observation" not in columns:
        _refuse_false_timeouts(raw, terminated, truncated, key)

    last = terminated | truncated
    if episode is not None:
        last = last | _episode_changes(raw, episode, last)
    if time_limit and not knows_timeouts:
        at_limit = _steps_taken(last) % time_limit == 0
        terminated = terminated & ~at_limit
        last = last | at_limit if episode is None else last
    last[-1] = True
    columns["terminated"], columns["last"] = terminated & terminates, last
    _add_successors(raw)


def _steps_taken(last: np.ndarray) -> np.ndarray:
    """For each row, 1 at an episode's first step, 2 at its second, and so on."""
    rows = np.arange(len(last))
    return rows + 1 - np.maximum.accumulate(np.where(np.roll(last, 1), rows, 0))


def _episode_changes(raw: Raw, episode: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    changes = np.append(episode[1:] != episode[:-1], True)
    ends = np.flatnonzero(changes)
    _, final = np.unique(episode[ends][::-1], return_index=True)
    resumed = changes & ~flagged
    resumed[ends[::-1][final]] = False
    raw.refuse("episode", resumed, "breaks off and goes on later. Sort the rows by episode, then by time")
    return changes


def _refuse_false_timeouts(raw: Raw, terminated: np.ndarray, truncated: np.ndarray, key: str) -> None:
    """Some files flag a time limit in mid-episode. There the state jumps only after `terminated`."""
    observation = raw.columns["observation"]
    masks = (~(terminated | truncated), terminated, truncated & ~terminated)
    rows = [np.flatnonzero(mask[:-1])[:TYPICAL_STEPS] for mask in masks]
    if all(map(len, rows)):
        steps = [np.abs(observation[row + 1] - observation[row]) for row in rows]
        scale = steps[0].mean(0) + 1e-12
        typical, ended, timed_out = (np.median((step / scale).mean(1)) for step in steps)
        if ended > RESET_JUMP * typical and timed_out < PLAIN_STEP * typical:
            raise raw.error(
                f"the state does not reset after its timeouts (the first is in row {rows[2][0]}). If they fall inside "
                f"episodes, set {key}.timeouts=ignore. If they do end episodes, set {key}.timeouts=keep."
            )


def _add_successors(raw: Raw) -> None:
    """Where the successor is unknown, the row's own observation stands in, and `next_known` is false."""
    columns = raw.columns
    observation, last = columns["observation"], columns["last"]
    if "next_observation" in columns:
        unknown = last.copy()
        unknown[last] = np.isnan(columns["next_observation"][last]).all(1)
    else:
        columns["next_observation"], unknown = np.roll(observation, -1, axis=0), last
    columns["next_observation"][unknown], columns["next_known"] = observation[unknown], ~unknown
    raw.check_finite("next_observation")


def starts(last: np.ndarray) -> np.ndarray:
    return np.append(0, np.flatnonzero(last[:-1]) + 1)


def pick_episodes(last: np.ndarray, size: int, seed: int) -> np.ndarray:
    """A mask of `size` rows: whole episodes at random, with the last one picked cut short."""
    lengths = np.diff(starts(last), append=len(last))
    order = np.random.default_rng(seed).permutation(len(lengths))
    allowed = np.empty_like(lengths)
    allowed[order] = size - (lengths[order].cumsum() - lengths[order])
    return _steps_taken(last) <= np.repeat(allowed, lengths)


def take_out(columns: Columns, mask: np.ndarray) -> Columns:
    """Remove the masked rows from `columns` and return them, copying one column at a time to spare memory."""
    taken = {}
    for field in columns:
        taken[field] = columns[field][mask]
        if len(taken[field]):
            columns[field] = columns[field][~mask]
    return taken
