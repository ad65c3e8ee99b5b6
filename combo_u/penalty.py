"""The soft maximum of Q over actions, which the conservative penalty pushes down."""

import math

import torch
from torch import Tensor

from combo_u.settings import PenaltySettings
from offrl.networks import Critics, TanhGaussian, pair


@torch.no_grad()
def propose(here: TanhGaussian, following: TanhGaussian, samples: int) -> tuple[Tensor, Tensor]:
    """Actions (3 samples, rows, act) and their log densities: uniform, the actor's at s, and the actor's at s'."""
    rows, size = here.mean.shape
    uniform = 2 * torch.rand(samples, rows, size, device=here.mean.device) - 1
    proposals = [
        (uniform, uniform.new_full((samples, rows), -size * math.log(2))),
        here.sample(samples),
        following.sample(samples),
    ]
    return torch.cat([actions for actions, _ in proposals]), torch.cat([density for _, density in proposals])


def soft_maximum(
    critics: Critics, observation: Tensor, actions: Tensor, log_density: Tensor, settings: PenaltySettings
) -> Tensor:
    """T log mean exp(Q / T - log p) as (critics, rows), with every action valued at `observation`.

    Its gradient is the softmax-weighted mean of the candidates' gradients. With `gradient=drawn`, one candidate drawn
    from that softmax stands for the mean: the value is the same, the gradient is unbiased, and its cost is a thirtieth.
    """
    drawn = settings.gradient == "drawn"
    values = critics(observation, actions, frozen=drawn)
    logits = values / settings.temperature - log_density
    maximum = settings.temperature * (logits.logsumexp(1) - math.log(len(actions)))
    if not drawn:
        return maximum
    gumbel = -torch.rand(logits.shape, device=logits.device).log().neg().log()
    chosen = actions[(logits + gumbel).argmax(1), torch.arange(len(observation), device=observation.device)]
    value = critics.net(pair(observation, chosen).unflatten(0, (len(chosen), -1))).squeeze(
        -1
    )  # Each critic, its own draw
    return maximum.detach() + (value - value.detach())
