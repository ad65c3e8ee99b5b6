"""What the training run needs to know of an algorithm and of a reward strategy. Hydra's `_target_` picks the class."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from offrl.schema import Count, Fraction, NonNegative, Positive, Share, Widths, settings

if TYPE_CHECKING:
    from offrl.agent import Agent
    from offrl.data.feed import Feed
    from offrl.data.load import Data
    from offrl.runtime import Runtime


@settings
class AlgoSettings:
    name: str
    batch_size: Annotated[int, Field(ge=2)]
    hidden: Widths
    actor_lr: Positive
    discount: Fraction
    scale_observations: bool
    actor_average: Share | None

    @property
    def uses_rewards(self) -> bool:
        return True

    def check(self, strategy: "StrategySettings | None") -> None:
        """Raise ValueError if the two make no sense together."""

    def build(self, feed: "Feed", runtime: "Runtime", seed: int) -> "Agent":
        raise NotImplementedError

    def build_bare(self, feed: "Feed", runtime: "Runtime") -> "Agent":
        """Without any model that would have to be fitted first: an agent to load weights into and question."""
        return self.build(feed, runtime, 0)


@settings
class BCSettings(AlgoSettings):
    @property
    def uses_rewards(self) -> bool:
        return False

    def build(self, feed: "Feed", runtime: "Runtime", seed: int) -> "Agent":
        from offrl.bc import BC

        return BC(self, feed)


@settings
class ValueSettings(AlgoSettings):
    """Of an algorithm with critics."""

    critic_lr: Positive
    tau: Share
    layer_norm: bool
    bound_target: bool
    cloning: NonNegative
    backup_steps: Count


@settings
class StrategySettings:
    name: str

    @property
    def uses_unlabelled(self) -> bool:
        raise NotImplementedError

    @property
    def reveals_rewards(self) -> bool:
        """Whether it reads the true rewards of unlabelled sources."""
        raise NotImplementedError

    @property
    def picks_by_reward(self) -> bool:
        """Whether it needs labelled rewards even for an algorithm that reads none."""
        return False

    def check(self, algo: AlgoSettings) -> None:
        """Raise ValueError if the two make no sense together."""

    def feed(self, data: "Data", runtime: "Runtime", seed: int) -> "Feed":
        raise NotImplementedError
