"""Two critics that know their own uncertainty, and the weights that follow from it."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from offrl.networks import MLP, Layer, pair
from uwac.moments import Moments, closed_form, monte_carlo, one_pass
from uwac.settings import UWACSettings, WeightSettings

FIRST_POWER_ITERATIONS = 15


class SpectralNorm(nn.Module):
    """Divides a stack of matrices by their largest singular values, which power iteration follows."""

    left: Tensor
    right: Tensor

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        members, inputs, outputs = weight.shape
        self.register_buffer("left", torch.randn(members, 1, inputs))
        self.register_buffer("right", torch.randn(members, 1, outputs))
        for _ in range(FIRST_POWER_ITERATIONS):
            self.iterate(weight)

    @torch.no_grad()
    def iterate(self, weight: Tensor) -> None:
        """Sums in place of products, which a compiler cannot fuse."""
        self.left.copy_(F.normalize((weight * self.right).sum(2)[:, None], dim=-1))
        self.right.copy_(F.normalize((weight * self.left.mT).sum(1, keepdim=True), dim=-1))

    def forward(self, weight: Tensor) -> Tensor:
        return weight / (self.left.mT * weight * self.right).sum((1, 2), keepdim=True)


class UncertainCritics(nn.Module):
    """With `uncertainty=ensemble`, each of the two critics is several networks. Only the paper's forms use dropout."""

    def __init__(self, inputs: int, settings: UWACSettings) -> None:
        super().__init__()
        self.settings = settings
        self.members = settings.members if settings.uncertainty == "ensemble" else 1
        self.dropout = settings.dropout if settings.uncertainty in ("closed_form", "monte_carlo") else 0.0
        self.net = MLP([inputs, *settings.hidden, 1], 2 * self.members, layer_norm=settings.layer_norm)
        self.norms: Any = nn.ModuleList(map(SpectralNorm, self.net.weights) if settings.spectral_norm else [])

    def layers(self) -> list[Layer]:
        layers = self.net.layers()
        if self.norms:
            return [Layer(norm(weight), bias) for norm, (weight, bias) in zip(self.norms, layers, strict=True)]
        return layers

    def forward(self, observation: Tensor, action: Tensor) -> Tensor:
        """Values (networks, rows) under one dropout mask."""
        return one_pass(self.layers(), pair(observation, action), self.dropout, self.net.layer_norm)

    def moments(self, observation: Tensor, action: Tensor) -> Moments:
        """Each (2, ..., rows), for actions (..., rows, act). Only the mean has a gradient, and only in the action."""
        layers, x = [layer.detach() for layer in self.layers()], pair(observation, action)
        if not self.dropout:
            values = one_pass(layers, x, 0.0, self.net.layer_norm).unflatten(0, (2, self.members))
            mean, variance = values.mean(1), values.var(1, correction=int(self.members > 1))
        elif self.settings.uncertainty == "closed_form":
            mean, variance = closed_form(layers, x, self.dropout)
        else:
            mean, variance = monte_carlo(layers, x, self.dropout, self.settings.passes, self.net.layer_norm)
        return mean.view(2, *action.shape[:-1]), variance.detach().view(2, *action.shape[:-1])

    def iterate_norms(self) -> None:
        for norm, weight in zip(self.norms, self.net.weights, strict=False):
            norm.iterate(weight)


def weigh(variance: Tensor, settings: WeightSettings) -> Tensor:
    if settings.form == "none":
        return torch.ones_like(variance)
    if settings.relative:
        variance = variance / variance.sort().values[len(variance) // 2].clamp(min=1e-12)
    weight = settings.beta / variance if settings.form == "inverse" else torch.exp(-settings.beta * variance)
    return weight.clamp(max=settings.cap)


def weighted_loss(error: Tensor, weight: Tensor, settings: WeightSettings) -> Tensor:
    """Each critic's loss, for errors (critics, rows)."""
    return ((weight.square() if settings.squared else weight) * error.square()).mean(-1)
