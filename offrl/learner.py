"""The fast path: the one place where precision, compilation and CUDA graphs wrap an update."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from offrl.cuda import Replay, Streams
from offrl.runtime import Runtime

Metrics = dict[str, Tensor]
Loss = tuple[Tensor, Metrics]


def add_losses(parts: Sequence[Loss]) -> Loss:
    total = sum((loss for loss, _ in parts[1:]), parts[0][0])
    return total, {name: value for _, metrics in parts for name, value in metrics.items()}


class Trainable[B](nn.Module, ABC):
    """Anything fitted by Adam. `sample`, `losses` and `settle` are pure tensor work of fixed shapes."""

    @abstractmethod
    def sample(self) -> B:
        """Draw a batch on the device."""

    @abstractmethod
    def losses(self, batch: B) -> Loss:
        """The sum of all losses, each reaching only its own weights, and scalars to log."""

    @abstractmethod
    def rates(self) -> list[tuple[Iterable[Tensor], float]]:
        """Groups of weights with their learning rates."""

    def parts(self) -> list[Callable[[B], Loss]]:
        """`losses` as terms that share no weight to train, which a GPU works on side by side."""
        return [self.losses]

    def prepare(self, step: int) -> None:
        """Occasional work before update `step`. It may read the host, and changes state in place."""

    def settle(self) -> None:
        """Move targets and counters after the optimizer's step."""


class Learner:
    """Updates a model, and sums its metrics on the device until they are read."""

    def __init__(self, model: Trainable, runtime: Runtime) -> None:
        self.model, self.runtime = model.to(runtime.device), runtime
        self.cuda = runtime.device.type == "cuda"
        self.optimizer = self._optimizer()
        self.parts = [runtime.accelerate(part) for part in (model.parts() if self.cuda else [model.losses])]
        self._sample, self._settle = runtime.fuse(model.sample), runtime.fuse(model.settle)
        self._descend = runtime.fuse(self.optimizer.step, whole=False)
        self._streams = Streams(len(self.parts))
        self._run = Replay(self._update) if self.cuda else self._update
        self.step = 0
        self._sums: Metrics = {}
        self._summed = 0
        self.calls = 0  # Updates in this process

    def update(self) -> None:
        self.model.prepare(self.step)
        if self.calls:
            self._run()
        else:
            constants = {name: repr(value) for name, value in vars(self.model).items() if not name.startswith("_")}
            with self.runtime.compiling([constants, [weight.shape for weight in self.model.parameters()]]):
                self._run()
        self.calls += 1
        self.step += 1
        self._summed += 1

    def metrics(self, reset: bool = True) -> dict[str, float]:
        """Means over the updates since the last reset."""
        means = {name: total.item() / self._summed for name, total in self._sums.items()} if self._summed else {}
        if reset and means:
            torch._foreach_zero_(list(self._sums.values()))
            self._summed = 0
        return means

    def state_dict(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "model": self.model.state_dict(),
            "optimizer": self.optimizer.state_dict()["state"],
            "sums": self._sums,
            "summed": self._summed,
            "noise": {"cpu": torch.get_rng_state()} | ({"cuda": torch.cuda.get_rng_state()} if self.cuda else {}),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Call before the first update: a captured graph keeps the addresses of its tensors."""
        self.step, self._summed = state["step"], state["summed"]
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state["optimizer"]})
        self._sums = {name: total.to(self.runtime.device) for name, total in state["sums"].items()}
        torch.set_rng_state(state["noise"]["cpu"])
        if self.cuda and "cuda" in state["noise"]:
            torch.cuda.set_rng_state(state["noise"]["cuda"])

    def _optimizer(self) -> torch.optim.Adam:
        groups = [{"params": list(weights), "lr": rate} for weights, rate in self.model.rates()]
        compiled = self.cuda and self.runtime.compile  # The fused kernel keeps few of a GPU's processors busy.
        return torch.optim.Adam(groups, fused=not compiled, foreach=compiled, capturable=self.cuda)

    def _update(self) -> None:
        batch = self._sample()
        results = self._streams.run([partial(_backward, part, batch) for part in self.parts])
        metrics = {name: value for result in results for name, value in result.items()}
        self._descend()
        self.optimizer.zero_grad()
        with torch.no_grad():
            self._settle()
            self._sums = self._sums or {name: torch.zeros_like(value) for name, value in metrics.items()}
            torch._foreach_add_([self._sums[name] for name in metrics], list(metrics.values()))


def _backward[B](losses: Callable[[B], Loss], batch: B) -> Metrics:
    loss, metrics = losses(batch)
    loss.backward()
    return metrics
