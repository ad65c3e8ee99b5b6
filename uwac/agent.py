"""Uncertainty Weighted Actor-Critic (Wu et al., 2021). With unit weights and no dropout it is BEAR."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from offrl.agent import ValueAgent, cloning_loss
from offrl.batch import Batch
from offrl.data.feed import Feed
from offrl.learner import Loss, Metrics, add_losses
from offrl.networks import MLP, Actor, follow, pair, target_of
from uwac.critics import UncertainCritics, weigh, weighted_loss
from uwac.moments import Moments
from uwac.novelty import Novelty
from uwac.settings import UWACSettings
from uwac.support import VAE, mmd

NOISE_CLIP = 2.5  # Deviations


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
    actor: Actor
    updates: Tensor

    def __init__(self, settings: UWACSettings, feed: Feed) -> None:
        observation_size, action_size = feed.task.observation_size, feed.task.action_size
        super().__init__(settings, feed, Actor(observation_size, action_size, settings.hidden))
        self.settings = settings
        self.target_actor = target_of(self.actor) if settings.target_actor else None
        self.critics = UncertainCritics(observation_size + action_size, settings)
        self.targets = target_of(self.critics)
        self.vae = VAE(observation_size, action_size, settings.vae) if settings.constraint == "mmd" else None
        self.log_multiplier = nn.Parameter(torch.tensor(settings.multiplier.log_start))
        self.novelty = Novelty(observation_size, action_size) if settings.uncertainty == "distillation" else None
        self.register_buffer("updates", torch.tensor(0))

    def moments(self, critics: UncertainCritics, observation: Tensor, action: Tensor) -> Moments:
        """Each critic's mean (2, ..., rows), and the variance that weights the row (..., rows)."""
        means, variances = critics.moments(observation, action)
        return means, self.novelty(observation, action).detach() if self.novelty else variances.sum(0)

    def next_actions(self, state: Tensor) -> Tensor:
        """As (samples, rows, act)."""
        policy, count = (self.target_actor or self.actor).distribution(state), self.settings.target_samples
        if self.vae:
            return policy.raw(count).tanh()
        noise = torch.randn(count, *policy.mean.shape, device=state.device).clamp(-NOISE_CLIP, NOISE_CLIP)
        return (policy.mean.tanh() + self.settings.target_noise * noise).clamp(-1, 1)

    @torch.no_grad()
    def target(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The Bellman target and its variance: lines 5 to 7 of Algorithm 1."""
        settings, state = self.settings, batch.next_observation
        actions = self.next_actions(state)
        means, variances = self.moments(self.targets, state, actions)
        value, best = torch.lerp(means.amax(0), means.amin(0), settings.min_share).max(0)
        if settings.weight.variance == "largest":
            variance = variances.amax(0)
        elif self.critics.dropout and settings.uncertainty == "closed_form":  # Compiled, the rest are then skipped.
            variance = self.moments(self.targets, state, actions.take_along_dim(best[None, :, None], 0)[0])[1]
        else:
            variance = variances.gather(0, best[None])[0]
        return batch.target(settings.discount, value.clamp(*self.bounds)), variance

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
        policy = self.actor.distribution(state)
        raw = policy.raw(settings.mmd.samples) if self.vae else policy.mean[None]
        loss, ascent, metrics = self.mmd_terms(self.vae, state, raw) if self.vae else (0, 0, {})
        means, variance = self.moments(self.critics, state, raw[0].tanh())
        q, weight = means.amin(0), weigh(variance, settings.weight)
        loss = loss - (self.updates >= settings.warmup) * (weight * q).mean()
        if settings.cloning:
            loss = loss + settings.cloning * cloning_loss(policy.mean.tanh(), batch.action, q)
        return loss - ascent, {"actor/loss": loss.detach(), **metrics, "actor/weight": weight.mean()}

    def mmd_terms(self, vae: VAE, state: Tensor, raw: Tensor) -> tuple[Tensor, Tensor, Metrics]:
        """The constraint as the actor sees it, and as the multiplier does."""
        distance = mmd(raw, vae.raw(state, len(raw)), self.settings.mmd).mean()
        excess, multiplier = distance - self.settings.mmd.threshold, self.log_multiplier.exp()
        metrics = {"actor/mmd": distance.detach(), "actor/multiplier": multiplier.detach()}
        return multiplier.detach() * excess, multiplier * excess.detach(), metrics

    def parts(self) -> list[Callable[[Batch], Loss]]:
        models = [model.loss for model in (self.vae, self.novelty) if model]
        return [*models, self.critic_loss, self.actor_loss]

    def losses(self, batch: Batch) -> Loss:
        return add_losses([part(batch) for part in self.parts()])

    def rates(self) -> list[tuple[Iterable[Tensor], float]]:
        settings = self.settings
        rates: list[tuple[Iterable[Tensor], float]] = [
            (self.critics.parameters(), settings.critic_lr),
            (self.actor.parameters(), settings.actor_lr),
        ]
        if self.vae:
            rates += [(self.vae.parameters(), settings.vae.lr), ([self.log_multiplier], settings.multiplier.lr)]
        if self.novelty:
            rates.append((self.novelty.parameters(), settings.critic_lr))
        return rates

    def settle(self) -> None:
        super().settle()
        follow(self.targets, self.critics, self.settings.tau)
        if self.target_actor:
            follow(self.target_actor, self.actor, self.settings.tau)
        self.critics.iterate_norms()
        self.targets.iterate_norms()
        self.log_multiplier.clamp_(self.settings.multiplier.log_min, self.settings.multiplier.log_max)
        self.updates += 1

    def bellman_error(self, batch: Batch) -> Tensor:
        return self.critics.moments(batch.observation, batch.action)[0] - self.target(batch)[0]

    def uncertainty(self, observation: Tensor, action: Tensor) -> Tensor:
        """What the weights follow. BEAR has none, and gives the variance between its two critics."""
        means, variance = self.moments(self.critics, observation, action)
        return variance if self.novelty or self.critics.dropout or self.critics.members > 1 else means.var(0)

    @torch.no_grad()
    def chooser(self) -> nn.Module:
        """Under the MMD the first critic judges, with dropout off."""
        actor: Any = super().chooser()
        if not self.vae:
            return actor
        critic = copy.deepcopy(self.critics.net)
        critic.keep(self.critics.layers(), slice(self.critics.members))
        return BestOf(actor, critic, self.settings.act_samples)
