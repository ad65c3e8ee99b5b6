"""A critic's value under dropout: one draw, or its mean and variance over all draws."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from offrl.networks import Layer, relu, through

Moments = tuple[Tensor, Tensor]  # Mean and variance, each (critics, rows)


def one_pass(layers: Sequence[Layer], x: Tensor, dropout: float, layer_norm: bool = False) -> Tensor:
    """Values (critics, rows), with a fresh mask after each hidden ReLU."""

    def masked(x: Tensor) -> Tensor:
        """The floor makes the mask without booleans, which are slow in compiled CPU code."""
        return relu(x) * (torch.rand(x.shape, device=x.device) + (1 - dropout)).floor() / (1 - dropout)

    return through(layers, x, masked if dropout else relu, layer_norm).squeeze(-1)


def monte_carlo(layers: Sequence[Layer], x: Tensor, dropout: float, passes: int, layer_norm: bool = False) -> Moments:
    values = one_pass(layers, x.repeat(passes, 1), dropout, layer_norm).unflatten(1, (passes, -1))
    return values.mean(1), values.var(1)


def closed_form(layers: Sequence[Layer], x: Tensor, dropout: float) -> Moments:
    """For two hidden layers. The second one's input is a sum over the first mask, so it is close to Gaussian.

    The variance carries no gradient.
    """
    first, second, head = layers
    odds = dropout / (1 - dropout)
    h = relu(first(x))
    mu = second(h)
    s2 = odds * (h.square() @ second.weight.square()).float() + 1e-12
    inverse_s = s2.rsqrt()
    z = mu * inverse_s
    cdf = 0.5 + 0.5 * torch.erf(z / math.sqrt(2))
    s_pdf = s2 * inverse_s * torch.exp(-0.5 * z.square()) / math.sqrt(2 * math.pi)
    m1 = mu * cdf + s_pdf  # Each ReLU's mean
    mean = head.exact(m1).squeeze(-1)
    with torch.no_grad():
        m2 = mu * m1 + s2 * cdf  # Its second moment
        w = head.weight.mT
        g = ((w * cdf) @ second.weight.mT).float()  # The output's slope in the first layer's units
        second_mask_and_curvature = (w.square() * ((1 + odds) * m2 - m1.square() - cdf.square() * s2)).sum(-1)
        variance = second_mask_and_curvature + odds * (h * g).square().sum(-1)
    return mean, variance.clamp(min=0)
