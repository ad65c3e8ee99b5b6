"""Reward strategies: which rows feed which learner, and with what reward."""

import logging

import numpy as np

from combo_u.models import fit_reward
from combo_u.settings import Strategy
from offrl.data.feed import Feed
from offrl.data.load import Data
from offrl.data.transitions import Transitions
from offrl.runtime import Runtime

log = logging.getLogger(__name__)


def feed(strategy: Strategy, data: Data, runtime: Runtime, seed: int) -> Feed:
    labelled, unlabelled = data.labelled, data.unlabelled
    if not unlabelled:
        return Feed(data.task, labelled)
    shared = unlabelled.with_reward(_reward(strategy, labelled, unlabelled, runtime, seed)) if strategy.reward else None
    if shared and strategy.episode_percentile is not None:
        shared = best_episodes(shared, labelled, strategy.episode_percentile) or None
        log.info("Sharing %s of %s unlabelled rows.", f"{len(shared or ()):,}", f"{len(unlabelled):,}")
    return Feed(
        data.task,
        labelled,
        shared,
        labelled_share=strategy.labelled_share,
        push_down_shared=strategy.push_down,
        gate_percentile=strategy.gate_percentile,
        extra_dynamics=unlabelled.with_reward(None) if strategy.fits_dynamics else None,
        extra_rewards=None if strategy.reward == "predicted" else shared,  # A model learns nothing from its own labels.
    )


def _reward(
    strategy: Strategy, labelled: Transitions, unlabelled: Transitions, runtime: Runtime, seed: int
) -> np.ndarray | None:
    if strategy.reward_model:
        return fit_reward(strategy.reward_model, [labelled], runtime, seed).label(unlabelled, runtime)
    if strategy.reward == "true":
        return unlabelled.reward
    lowest = np.min(labelled.rewards, initial=0) if strategy.lowest is None else strategy.lowest
    return np.full(len(unlabelled), lowest, np.float32)


def best_episodes(candidates: Transitions, labelled: Transitions, percentile: float) -> Transitions:
    """The episodes whose return reaches that quantile of the labelled rows' returns.

    An episode that was cut short, and did not end, is credited with its mean reward up to the longest one's length.
    """
    rewards = np.append(labelled.rewards, candidates.rewards)
    ends = np.append(labelled.terminated, candidates.terminated)
    lasts = np.flatnonzero(~np.append(labelled.goes_on(), candidates.goes_on()))
    lengths = np.diff(lasts, prepend=-1)
    returns = np.add.reduceat(rewards, lasts + 1 - lengths, dtype=np.float64)
    by_row = np.where(ends[lasts], returns, returns * lengths.max() / lengths).repeat(lengths)
    return candidates.take(by_row[len(labelled) :] >= np.quantile(by_row[: len(labelled)], percentile))
