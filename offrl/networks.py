"""Networks that the agents share. An ensemble is one batched product."""

import copy
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

LOG_STD_RANGE = (-10.0, 2.0)


def relu(x: Tensor) -> Tensor:
    """Compiled, F.relu keeps a mask of booleans for its gradient, which a CPU stores and loads one at a time."""
    return (x + x.abs()) / 2 if torch.compiler.is_compiling() and x.requires_grad else F.relu(x)


class Layer(NamedTuple):
    weight: Tensor  # (members, in, out), or (in, out)
    bias: Tensor  # (members, 1, out), or (1, out)

    def __call__(self, x: Tensor) -> Tensor:
        """The product runs at the ambient precision. The sum is fp32."""
        return x @ self.weight + self.bias

    def exact(self, x: Tensor) -> Tensor:
        """The same in fp32 throughout, for outputs: bf16 cannot tell a value of 300 from 301."""
        if self.weight.shape[-1] == 1:  # Fuses with the activation before it.
            return (x * self.weight.mT).sum(-1, keepdim=True) + self.bias
        if not torch.is_autocast_enabled(x.device.type):  # Keeps autocast out of an exported policy.
            return self(x)
        with torch.autocast(x.device.type, enabled=False):
            return self(x)

    def detach(self) -> "Layer":
        return Layer(self.weight.detach(), self.bias.detach())


def through(layers: Sequence[Layer], x: Tensor, activation: Callable[[Tensor], Tensor], layer_norm: bool) -> Tensor:
    """The layer norm has no weights of its own."""
    *hidden, head = layers
    for layer in hidden:
        x = layer(x)
        x = activation(F.layer_norm(x, x.shape[-1:]) if layer_norm else x)
    return head.exact(x)


class MLP(nn.Module):
    """Maps (rows, in) to (rows, out). With `members`, the output is (members, rows, out), and the input may be too."""

    def __init__(
        self,
        sizes: Sequence[int],
        members: int | None = None,
        activation: Callable[[Tensor], Tensor] = relu,
        layer_norm: bool = False,
    ) -> None:
        super().__init__()
        self.activation, self.layer_norm = activation, layer_norm
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        stack = () if members is None else (members,)
        for inputs, outputs in pairwise(sizes):
            bound = inputs**-0.5
            self.weights.append(torch.empty(*stack, inputs, outputs).uniform_(-bound, bound))
            self.biases.append(torch.empty(*stack, 1, outputs).uniform_(-bound, bound))

    def layers(self) -> list[Layer]:
        return [Layer(weight, bias) for weight, bias in zip(self.weights, self.biases, strict=True)]

    def frozen(self) -> list[Layer]:
        """Layers that pass a gradient to their input and take none."""
        return [layer.detach() for layer in self.layers()]

    def keep(self, layers: Sequence[Layer], members: slice | Tensor) -> None:
        """Become these members of `layers`, for good."""
        self.weights = nn.ParameterList(layer.weight[members].clone() for layer in layers)
        self.biases = nn.ParameterList(layer.bias[members].clone() for layer in layers)

    def forward(self, x: Tensor, layers: Sequence[Layer] | None = None) -> Tensor:
        return through(layers or self.layers(), x, self.activation, self.layer_norm)


def pair(observation: Tensor, action: Tensor) -> Tensor:
    """Join (rows, obs) with actions (..., rows, act) as flat inputs (-1, obs + act)."""
    return torch.cat([observation.expand(*action.shape[:-1], -1), action], -1).flatten(0, -2)


class Critics(nn.Module):
    """Several Q functions, valued together."""

    def __init__(self, inputs: int, hidden: Sequence[int], members: int = 2, layer_norm: bool = False) -> None:
        super().__init__()
        self.net = MLP([inputs, *hidden, 1], members, layer_norm=layer_norm)

    def forward(self, observation: Tensor, action: Tensor, frozen: bool = False) -> Tensor:
        """Values (members, ..., rows) of actions (..., rows, act)."""
        layers = self.net.frozen() if frozen else None
        return self.net(pair(observation, action), layers).view(-1, *action.shape[:-1])


class TanhGaussian(NamedTuple):
    mean: Tensor
    log_std: Tensor

    def rows(self, which: slice) -> "TanhGaussian":
        return TanhGaussian(self.mean[which], self.log_std[which])

    def raw(self, *count: int) -> Tensor:
        """Samples (*count, rows, act) before the tanh."""
        return self.mean + self.log_std.exp() * torch.randn(*count, *self.mean.shape, device=self.mean.device)

    def sample(self, *count: int) -> tuple[Tensor, Tensor]:
        """Actions and their log densities."""
        noise = torch.randn(*count, *self.mean.shape, device=self.mean.device)
        raw = self.mean + self.log_std.exp() * noise
        log_slope = 2 * (math.log(2) - raw - F.softplus(-2 * raw))  # log(1 - tanh^2), finite for any input
        return raw.tanh(), (-0.5 * noise.square() - self.log_std - 0.5 * math.log(2 * math.pi) - log_slope).sum(-1)


class Actor(nn.Module):
    def __init__(self, observation_size: int, action_size: int, hidden: Sequence[int]) -> None:
        super().__init__()
        self.net = MLP([observation_size, *hidden, 2 * action_size])

    def distribution(self, observation: Tensor) -> TanhGaussian:
        mean, log_std = self.net(observation).chunk(2, -1)
        return TanhGaussian(mean, log_std.clamp(*LOG_STD_RANGE))

    def forward(self, observation: Tensor) -> Tensor:
        """The action without noise."""
        return self.distribution(observation).mean.tanh()


def target_of[M: nn.Module](module: M) -> M:
    return copy.deepcopy(module).requires_grad_(False)


@torch.no_grad()
def follow(target: nn.Module, source: nn.Module, tau: float) -> None:
    """Move a target network's weights a share `tau` of the way to its source's."""
    torch._foreach_lerp_(list(target.parameters()), list(source.parameters()), tau)


class Average(nn.Module):
    """The moving average of a network's weights. It starts as their plain mean, so the first weights do not linger."""

    count: Tensor

    def __init__(self, source: nn.Module, rate: float) -> None:
        super().__init__()
        self.net, self.rate = target_of(source), rate
        self.register_buffer("count", torch.tensor(0))

    @torch.no_grad()
    def follow(self, source: nn.Module) -> None:
        self.count += 1
        rate = (1 / self.count).clamp(min=self.rate)
        for average, weight in zip(self.net.parameters(), source.parameters(), strict=True):
            average.lerp_(weight, rate)
