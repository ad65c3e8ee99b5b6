"""The settings of COMBO and CQL, of their fitted models, and of the reward strategies."""

from typing import TYPE_CHECKING, Literal

from offrl.schema import Count, Fraction, NonNegative, OpenFraction, Positive, Widths, settings
from offrl.settings import AlgoSettings, StrategySettings, ValueSettings

if TYPE_CHECKING:
    from offrl.agent import Agent
    from offrl.data.feed import Feed
    from offrl.data.load import Data
    from offrl.runtime import Runtime


@settings
class FitSettings:
    hidden: Widths
    members: Count
    keep: Count
    lr: Positive
    batch_size: Count
    labelled_share: Fraction
    holdout: OpenFraction
    check_every: Count
    patience: Count
    max_updates: Count
    seed: int | None

    def __post_init__(self) -> None:
        if self.keep > self.members:
            raise ValueError(f"A model cannot keep {self.keep} of its {self.members} members")
        if self.batch_size < 2:
            raise ValueError("A model's batch_size must be at least 2")


@settings
class RolloutSettings:
    every: Count
    starts: Count
    length: Count
    actions: Literal["actor", "uniform"]
    rounds: Count


@settings
class PenaltySettings:
    form: Literal["softmax", "mean"]
    samples: Count
    temperature: Positive
    gradient: Literal["drawn", "exact"]
    balanced: bool


@settings
class CQLSettings(ValueSettings):
    entropy_lr: Positive
    entropy_weight: Positive
    beta: NonNegative
    penalty: PenaltySettings

    def check(self, strategy: StrategySettings | None) -> None:
        if self.penalty.form == "mean" and not getattr(strategy, "push_down", False):
            raise ValueError("algo.penalty.form=mean pushes down model rows, and algo=cql has none. Use algo=combo")

    def build(self, feed: "Feed", runtime: "Runtime", seed: int) -> "Agent":
        from combo_u.agent import COMBO

        return COMBO(self, feed)


@settings
class COMBOSettings(CQLSettings):
    real_share: OpenFraction
    rho: Literal["model", "all"]
    rollout: RolloutSettings
    dynamics: FitSettings
    reward_model: FitSettings
    termination: FitSettings

    def check(self, strategy: StrategySettings | None) -> None:
        if not 2 <= round(self.real_share * self.batch_size) < self.batch_size:
            raise ValueError("algo.real_share must leave a batch at least two real rows and one model row")

    def build(self, feed: "Feed", runtime: "Runtime", seed: int) -> "Agent":
        from combo_u.agent import COMBO
        from combo_u.rollouts import Rollouts
        from combo_u.world import fit_world

        return COMBO(self, feed, Rollouts(self.rollout, fit_world(self, feed, runtime, seed), runtime))

    def build_bare(self, feed: "Feed", runtime: "Runtime") -> "Agent":
        return CQLSettings.build(self, feed, runtime, 0)


@settings
class Strategy(StrategySettings):
    """Which of the unlabelled rows' uses are on. docs/unlabelled.md has the table."""

    fits_dynamics: bool
    reward: Literal["predicted", "lowest", "true"] | None  # With none, they are not real rows.
    lowest: float | None = None
    labelled_share: Fraction = 0.0
    push_down: bool = False
    gate_percentile: Fraction | None = None
    episode_percentile: Fraction | None = None
    reward_model: FitSettings | None = None

    def __post_init__(self) -> None:
        if (self.reward == "predicted") != (self.reward_model is not None):
            raise ValueError("A strategy has a reward model if and only if its reward is `predicted`")

    @property
    def uses_unlabelled(self) -> bool:
        return self.fits_dynamics or self.reward is not None

    @property
    def reveals_rewards(self) -> bool:
        return self.reward == "true"

    @property
    def picks_by_reward(self) -> bool:
        return self.episode_percentile is not None

    def check(self, algo: AlgoSettings) -> None:
        pairing = f"reward_strategy={self.name} does not work with algo={algo.name}"
        if self.fits_dynamics and not self.reward and not isinstance(algo, COMBOSettings):
            raise ValueError(f"{pairing}: it only feeds a dynamics model. Use algo=combo")
        if (self.push_down or self.gate_percentile is not None) and not isinstance(algo, CQLSettings):
            raise ValueError(f"{pairing}: it needs a conservative critic. Use algo=combo or algo=cql")
        if self.reward == "predicted" and not (algo.uses_rewards or self.picks_by_reward):
            raise ValueError(
                f"{pairing}: cloning reads no rewards. To clone the unlabelled rows too, use reward_strategy=uds, "
                "or best_episodes for the best of them"
            )

    def feed(self, data: "Data", runtime: "Runtime", seed: int) -> "Feed":
        from combo_u.strategies import feed

        return feed(self, data, runtime, seed)
