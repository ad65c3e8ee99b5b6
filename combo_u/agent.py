"""COMBO (Yu et al., 2021). With no model rows it is CQL."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from combo_u.penalty import propose, soft_maximum
from combo_u.rollouts import Rollouts
from combo_u.settings import COMBOSettings, CQLSettings
from offrl.agent import ValueAgent, cloning_loss
from offrl.batch import Batch
from offrl.data.feed import Feed
from offrl.errors import InputError
from offrl.learner import Loss, Metrics, add_losses
from offrl.networks import Critics, TanhGaussian, follow, target_of
from offrl.soft_actor import SoftActor

GATE_RATE = 0.005  # How fast the gate's running scale moves


class COMBO(ValueAgent):
    """A batch is labelled rows L, then shared rows U, then model rows M."""

    actor: SoftActor
    gate_scale: Tensor

    def __init__(self, settings: CQLSettings, feed: Feed, rollouts: Rollouts | None = None) -> None:
        observation_size, action_size = feed.task.observation_size, feed.task.action_size
        actor = SoftActor(observation_size, action_size, settings.hidden, settings.entropy_weight)
        super().__init__(settings, feed, actor)
        self.settings, self.rollouts = settings, rollouts
        self.critics = Critics(observation_size + action_size, settings.hidden, layer_norm=settings.layer_norm)
        self.targets = target_of(self.critics)
        self.register_buffer("gate_scale", torch.tensor(1.0))

        self.real, only_model = settings.batch_size, settings.penalty.form == "mean"
        if isinstance(settings, COMBOSettings):
            self.real = round(settings.real_share * settings.batch_size)
            only_model |= settings.rho == "model"
        self.labelled = self.counts(self.real)[0]
        self.gate_percentile, self.push_down_shared = feed.gate_percentile, feed.push_down_shared
        first = 0 if not only_model else self.labelled if feed.push_down_shared else self.real
        self.pushed_down = slice(first, settings.batch_size)
        if first == settings.batch_size:
            raise InputError("algo.penalty.form=mean finds no rows to push down.")

    def prepare(self, step: int) -> None:
        if self.rollouts and step % self.rollouts.settings.every == 0:
            starts = Batch.join(self.real_rows(self.rollouts.settings.starts)).observation
            self.rollouts.add_round(starts, self.explore)

    def explore(self, observation: Tensor) -> Tensor:
        """The actions of rollouts, from raw observations to raw actions."""
        if self.rollouts and self.rollouts.settings.actions == "uniform":
            action = 2 * torch.rand(len(observation), len(self.units.low), device=observation.device) - 1
        else:
            action = self.actor.distribution(self.units.observation(observation)).raw().tanh()
        return self.units.to_simulator(action)

    def sample(self) -> Batch:
        model_rows = [self.rollouts.sample(self.batch_size - self.real)] if self.rollouts else []
        return self.units(Batch.join(self.real_rows(self.real) + model_rows))

    @torch.no_grad()
    def target(self, batch: Batch, following: TanhGaussian) -> tuple[Tensor, Tensor]:
        """With no entropy in the backup. Also gives 1 for each row whose next value was out of bounds."""
        value = self.targets(batch.next_observation, following.raw().tanh()).amin(0)
        bounded = value.clamp(*self.bounds)
        return batch.target(self.settings.discount, bounded), (bounded != value).float()

    @torch.no_grad()
    def gate(self, q: Tensor) -> Tensor:
        """How far each row counts. Conservative data sharing (CDS) doubts a shared row whose Q lies below L's."""
        weight = torch.ones_like(q[0])
        if self.gate_percentile is not None:
            value = q.amin(0)
            threshold = value[: self.labelled].sort().values[round(self.gate_percentile * (self.labelled - 1))]
            advantage = value[self.labelled : self.real] - threshold
            self.gate_scale.lerp_(advantage.abs().mean(), GATE_RATE)
            weight[self.labelled : self.real] = torch.sigmoid(advantage / self.gate_scale.clamp(min=1e-6))
        return weight

    def push_down(self, batch: Batch, q: Tensor, here: TanhGaussian, following: TanhGaussian) -> Tensor:
        rows, penalty = self.pushed_down, self.settings.penalty
        if penalty.form == "mean":
            return q[:, rows].mean(-1)
        actions, log_density = propose(here.rows(rows), following.rows(rows), penalty.samples)
        return soft_maximum(self.critics, batch.observation[rows], actions, log_density, penalty).mean(-1)

    def push_up(self, q: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        """The mean Q of the trusted real rows, and how hard to push it up.

        If shared rows lose their push-up and L takes it over, each labelled row is raised harder than its state is
        lowered. That is a bonus at every step, and Q climbs past what the rewards allow. Balanced, a labelled row is
        pushed up as hard as any one state is pushed down, or under the gate as hard as if there were no gate.
        """
        trusted = weight[: self.labelled if self.push_down_shared else self.real]
        mean = (trusted * q[:, : len(trusted)]).sum(-1) / trusted.sum()
        rows = self.batch_size - self.pushed_down.start if self.push_down_shared else self.real
        return mean, trusted.sum() / (rows if self.settings.penalty.balanced else trusted.sum())

    def critic_loss(self, batch: Batch, here: TanhGaussian | None = None) -> Loss:
        """`here` is the actor's distribution at the batch's states, if that is at hand."""
        with torch.no_grad():
            here = here or self.actor.distribution(batch.observation)
            following = self.actor.distribution(batch.next_observation)
        q, (target, clipped) = self.critics(batch.observation, batch.action), self.target(batch, following)
        weight = self.gate(q)
        bellman = 0.5 * (weight * (q - target).square()).mean(-1)
        down, (up, strength) = self.push_down(batch, q, here, following), self.push_up(q, weight)
        loss = bellman + self.settings.beta * (down - strength * up)
        metrics = {"loss": loss, "bellman": bellman, "q_target": target, "penalty": down - up} | self._by_origin(q)
        if self.settings.bound_target:
            metrics["clipped"] = clipped
        if self.gate_percentile is not None:
            metrics["gate"] = weight[self.labelled : self.real]
        return loss.sum(), {f"critic/{name}": value.detach().mean() for name, value in metrics.items()}

    def _by_origin(self, q: Tensor) -> Metrics:
        parts = zip(("labelled", "unlabelled", "model"), q.tensor_split([self.labelled, self.real], 1), strict=True)
        return {f"q_{origin}": part for origin, part in parts if part.numel()}

    def actor_loss(self, batch: Batch, here: TanhGaussian | None = None) -> Loss:
        here = here or self.actor.distribution(batch.observation)
        loss, metrics, q = self.actor.loss(here, batch.observation, self.critics)
        if self.settings.cloning:
            rows = slice(self.labelled if self.push_down_shared else self.real)
            loss = loss + self.settings.cloning * cloning_loss(here.mean[rows].tanh(), batch.action[rows], q[rows])
        return loss, metrics | (self.rollouts.metrics() if self.rollouts else {})

    def parts(self) -> list[Callable[[Batch], Loss]]:
        return [self.critic_loss, self.actor_loss]

    def losses(self, batch: Batch) -> Loss:
        here = self.actor.distribution(batch.observation)
        return add_losses([self.critic_loss(batch, here), self.actor_loss(batch, here)])

    def rates(self) -> list[tuple[Iterable[Tensor], float]]:
        return [
            (self.critics.parameters(), self.settings.critic_lr),
            (self.actor.net.parameters(), self.settings.actor_lr),
            ([self.actor.log_entropy_weight], self.settings.entropy_lr),
        ]

    def settle(self) -> None:
        super().settle()
        follow(self.targets, self.critics, self.settings.tau)

    def bellman_error(self, batch: Batch) -> Tensor:
        target, _ = self.target(batch, self.actor.distribution(batch.next_observation))
        return self.critics(batch.observation, batch.action) - target

    def uncertainty(self, observation: Tensor, action: Tensor) -> Tensor:
        return self.critics(observation, action).var(0)
