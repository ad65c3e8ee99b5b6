"""The settings of UWAC and BEAR."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from offrl.schema import Count, Fraction, Natural, NonNegative, Positive, Widths, settings
from offrl.settings import ValueSettings

if TYPE_CHECKING:
    from offrl.agent import Agent
    from offrl.data.feed import Feed
    from offrl.runtime import Runtime

AtLeastTwo = Annotated[int, Field(ge=2)]


@settings
class WeightSettings:
    form: Literal["inverse", "exponential", "none"]
    beta: Positive
    cap: Positive
    squared: bool
    relative: bool
    variance: Literal["chosen", "largest"]


@settings
class MMDSettings:
    kernel: Literal["gaussian", "laplacian"]
    sigma: Positive
    threshold: NonNegative
    samples: Count


@settings
class MultiplierSettings:
    lr: Positive
    log_start: float
    log_min: float
    log_max: float

    def __post_init__(self) -> None:
        if not self.log_min <= self.log_start <= self.log_max:
            raise ValueError("algo.multiplier.log_start must lie between log_min and log_max")


@settings
class VAESettings:
    hidden: Widths
    lr: Positive
    kl_weight: NonNegative
    latent_clip: Positive


@settings
class UWACSettings(ValueSettings):
    dropout: Annotated[float, Field(ge=0, lt=1)]
    spectral_norm: bool
    uncertainty: Literal["closed_form", "monte_carlo", "ensemble", "distillation"]
    passes: AtLeastTwo
    members: AtLeastTwo
    weight: WeightSettings
    target_samples: Count
    target_actor: bool
    min_share: Fraction
    warmup: Natural
    constraint: Literal["mmd", "cloning"]
    target_noise: NonNegative
    act_samples: Count
    mmd: MMDSettings
    multiplier: MultiplierSettings
    vae: VAESettings

    def __post_init__(self) -> None:
        if self.dropout and self.uncertainty == "closed_form" and len(self.hidden) != 2:
            raise ValueError(
                "The closed form needs two widths in algo.hidden. For others use algo.uncertainty=monte_carlo"
            )
        if self.weight.form != "none" and not self.dropout and self.uncertainty in ("closed_form", "monte_carlo"):
            raise ValueError("With algo.dropout=0 there is no variance to weight by. Set algo.weight.form=none")
        if self.constraint == "cloning" and not self.cloning:
            raise ValueError("With algo.constraint=cloning nothing would hold the actor. Set algo.cloning above 0")
        if self.layer_norm and self.dropout and self.uncertainty == "closed_form":
            raise ValueError("The closed form does not cover algo.layer_norm. Use algo.uncertainty=monte_carlo")

    def build(self, feed: "Feed", runtime: "Runtime", seed: int) -> "Agent":
        from uwac.agent import UWAC

        return UWAC(self, feed)
