"""The data's support: a model of its actions, and the actor's distance from them."""

import torch
from torch import Tensor, nn

from offrl.batch import Batch
from offrl.learner import Loss
from offrl.networks import MLP, pair
from uwac.settings import MMDSettings, VAESettings

LOG_STD_RANGE = (-4.0, 15.0)


class VAE(nn.Module):
    """A conditional VAE of the data's actions."""

    def __init__(self, observation_size: int, action_size: int, settings: VAESettings) -> None:
        super().__init__()
        self.settings, self.latent_size = settings, 2 * action_size
        self.encoder = MLP([observation_size + action_size, *settings.hidden, 2 * self.latent_size])
        self.decoder = MLP([observation_size + self.latent_size, *settings.hidden, action_size])

    def loss(self, batch: Batch) -> Loss:
        observation, action = batch.observation, batch.action
        mean, log_std = self.encoder(pair(observation, action)).chunk(2, -1)
        log_std = log_std.clamp(*LOG_STD_RANGE)
        latent = mean + log_std.exp() * torch.randn(mean.shape, device=mean.device)
        reconstruction = (self.decoder(pair(observation, latent)).tanh() - action).square().mean()
        kl = (0.5 * (mean.square() + (2 * log_std).exp() - 1) - log_std).mean()
        loss = reconstruction + self.settings.kl_weight * kl
        return loss, {"vae/loss": loss.detach(), "vae/reconstruction": reconstruction.detach(), "vae/kl": kl.detach()}

    @torch.no_grad()
    def raw(self, observation: Tensor, count: int) -> Tensor:
        """Samples (count, rows, act) before the tanh."""
        clip = self.settings.latent_clip
        latent = torch.randn(count, len(observation), self.latent_size, device=observation.device).clamp(-clip, clip)
        return self.decoder(pair(observation, latent)).unflatten(0, (count, -1))


def mmd(x: Tensor, y: Tensor, settings: MMDSettings) -> Tensor:
    """For each row, the maximum mean discrepancy between two sets of samples (count, rows, act)."""

    def similarity(a: Tensor, b: Tensor) -> Tensor:
        gap = a[:, None] - b[None]
        distance = (gap.abs() if settings.kernel == "laplacian" else gap.square()).sum(2)
        return torch.exp(-distance / (2 * settings.sigma)).mean((0, 1))

    x, y = x.mT.contiguous(), y.mT.contiguous()  # With rows last, the sums run on whole vectors.
    return ((similarity(x, x) + similarity(y, y) - 2 * similarity(x, y)).clamp(min=0) + 1e-6).sqrt()
