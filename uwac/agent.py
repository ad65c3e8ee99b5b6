"""Uncertainty Weighted Actor-Critic (Wu et al., 2021). With unit weights and no dropout it is BEAR."""

import copy
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from offrl.agent import ValueAgent
from offrl.batch import Batch
from offrl.data.feed import Feed
from offrl.learner import Loss
from offrl.networks import MLP, Actor, follow, pair, target_of
from uwac.critics import UncertainCritics, weigh, weighted_loss
from uwac.settings import UWACSettings
from uwac.support import VAE, mmd


class BestOf(nn.Module):
    """Draws `count` actions and takes the one that `critic` values most."""

    def __init__(self, actor: Actor, critic: MLP, count: int) -> None:
        super().__init__()
        self.actor, self.critic, self.count = actor, critic, count

    def forward(self, observation: Tensor) -> Tensor:
        actions = self.actor.distribution(observation).raw(self.count).tanh()
        values = self.critic(pair(observation, actions)).mean(0).view(self.count, -1)
        return actions[values.argmax(0), torch.arange(observation.shape[0], device=observation.device)]


class UWAC(ValueAgent):
    updates: Tensor

    def __init__(self, settings: UWACSettings, feed: Feed) -> None:
        super().__init__(settings, feed)
        self.settings = settings
        observation_size, action_size = feed.task.observation_size, feed.task.action_size
        self.actor = Actor(observation_size, action_size, settings.hidden)
        self.target_actor = target_of(self.actor) if settings.target_actor else None
        self.critics = UncertainCritics(observation_size + action_size, settings)
        self.targets = target_of(self.critics)
        self.vae = VAE(observation_size, action_size, settings.vae)
        self.log_multiplier = nn.Parameter(torch.tensor(settings.multiplier.log_start))
        self.register_buffer("updates", torch.tensor(0))

    @torch.no_grad()
    def target(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The Bellman target and its variance: lines 5 to 7 of Algorithm 1."""
        settings, state = self.settings, batch.next_observation
        actions = (self.target_actor or self.actor).distribution(state).raw(settings.target_samples).tanh()
        means, variances = self.targets.moments(state, actions)
        value, best = torch.lerp(means.amax(0), means.amin(0), settings.min_share).max(0)
        if settings.weight.variance == "largest":
            variance = variances.sum(0).amax(0)
        elif (
            self.critics.dropout and settings.uncertainty == "closed_form"
        ):  # Compiled, the other nine are then skipped.
            variance = self.targets.moments(state, actions.take_along_dim(best[None, :, None], 0)[0])[1].sum(0)
        else:
            variance = variances.sum(0).gather(0, best[None])[0]
        return batch.target(settings.discount, value), variance

    def critic_loss(self, batch: Batch) -> Loss:
        """Equation 4."""
        target, variance = self.target(batch)
        weight = weigh(variance, self.settings.weight)
        q = self.critics(batch.observation, batch.action)
        losses = weighted_loss(q - target, weight, self.settings.weight)
        return losses.sum(), {
            "critic/loss": losses.detach().mean(),
            "critic/q": q.detach().mean(),
            "critic/q_target": target.mean(),
            "critic/q_target_variance": variance.mean(),
            "critic/weight": weight.mean(),
        }

    def actor_loss(self, batch: Batch) -> Loss:
        """Equation 5 under the MMD constraint, and the multiplier's ascent on that constraint."""
        settings, state = self.settings, batch.observation
        raw = self.actor.distribution(state).raw(settings.mmd.samples)
        distance = mmd(raw, self.vae.raw(state, settings.mmd.samples), settings.mmd).mean()
        excess, multiplier = distance - settings.mmd.threshold, self.log_multiplier.exp()
        means, variances = self.critics.moments(state, raw[0].tanh())
        weight = weigh(variances.sum(0), settings.weight)
        loss = multiplier.detach() * excess - (self.updates >= settings.warmup) * (weight * means.amin(0)).mean()
        return loss - multiplier * excess.detach(), {
            "actor/loss": loss.detach(),
            "actor/mmd": distance.detach(),
            "actor/multiplier": multiplier.detach(),
            "actor/weight": weight.mean(),
        }

    def losses(self, batch: Batch) -> Loss:
        vae, vae_metrics = self.vae.loss(batch.observation, batch.action)
        critic, critic_metrics = self.critic_loss(batch)
        actor, actor_metrics = self.actor_loss(batch)
        return vae + critic + actor, critic_metrics | actor_metrics | vae_metrics

    def rates(self) -> list[tuple[Iterable[Tensor], float]]:
        return [
            (self.critics.parameters(), self.settings.critic_lr),
            (self.actor.parameters(), self.settings.actor_lr),
            (self.vae.parameters(), self.settings.vae.lr),
            ([self.log_multiplier], self.settings.multiplier.lr),
        ]

    def settle(self) -> None:
        follow(self.targets, self.critics, self.settings.tau)
        if self.target_actor:
            follow(self.target_actor, self.actor, self.settings.tau)
        self.critics.iterate_norms()
        self.targets.iterate_norms()
        self.log_multiplier.clamp_(self.settings.multiplier.log_min, self.settings.multiplier.log_max)
        self.updates += 1

    def bellman_error(self, batch: Batch) -> Tensor:
        return self.critics.moments(batch.observation, batch.action)[0] - self.target(batch)[0]

    @torch.no_grad()
    def chooser(self) -> nn.Module:
        """The first critic judges, with dropout off."""
        critic = copy.deepcopy(self.critics.net)
        critic.keep(self.critics.layers(), slice(self.critics.members))
        return BestOf(self.actor, critic, self.settings.act_samples)
