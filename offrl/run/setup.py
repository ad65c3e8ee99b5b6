"""From a run's settings to its data and its agent."""

import dataclasses

import torch

from offrl.agent import Agent
from offrl.data.feed import Feed
from offrl.data.load import Data, load
from offrl.errors import InputError
from offrl.files import derive_seed
from offrl.run.settings import CHOOSE_STRATEGY, RunSettings
from offrl.runtime import Runtime


def load_data(settings: RunSettings) -> Data:
    """The data, once it is known to suit the algorithm and the strategy."""
    strategy, algo = settings.reward_strategy, settings.algo
    uses_rewards = algo.uses_rewards or bool(strategy and strategy.picks_by_reward)
    reveal = bool(strategy and strategy.reveals_rewards and uses_rewards)
    data = load(settings.env, settings.datasets(), reveal)
    source = data.summary["source"]
    if not data.labelled:
        if uses_rewards or not data.unlabelled or len(settings.datasets()) > 1:
            raise InputError(
                f"{source} has no rewards to train on. Name their column with dataset.columns.reward=..., "
                "or clone this file alone with algo=bc and no reward_strategy."
            )
        return dataclasses.replace(data, labelled=data.unlabelled, unlabelled=None)
    if data.unlabelled and not strategy:
        raise InputError(f"{data.summary['unlabelled']:,} rows of {source} have no reward. {CHOOSE_STRATEGY}.")
    if strategy and reveal and data.unlabelled and data.unlabelled.reward is None:
        raise InputError(f"reward_strategy={strategy.name} needs the true reward of every row, and some have none.")
    if strategy and strategy.uses_unlabelled and uses_rewards and not data.unlabelled:
        raise InputError(
            f"reward_strategy={strategy.name} has no unlabelled rows to use. "
            "Add dataset@unlabelled=..., or leave the strategy out."
        )
    return data


def build_agent(settings: RunSettings, data: Data, runtime: Runtime) -> Agent:
    strategy = settings.reward_strategy
    feed = strategy.feed(data, runtime, settings.seed) if strategy else Feed(data.task, data.labelled)
    torch.manual_seed(derive_seed("agent", settings.seed))
    return settings.algo.build(feed, runtime, settings.seed)
