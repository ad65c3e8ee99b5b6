"""How far the fast arithmetic is from the plain one, on a trained run. Takes the overrides that trained it."""

import sys
from dataclasses import replace
from typing import Any

import torch

from offrl import checkpoint
from offrl.agent import Agent
from offrl.api import configure
from offrl.networks import pair
from offrl.run.directory import RunDirectory
from offrl.run.setup import build_agent, load_data
from offrl.runtime import Runtime
from uwac.agent import UWAC
from uwac.moments import closed_form, monte_carlo

PASSES = 20_000


@torch.no_grad()
def closed_form_errors(agent: UWAC, runtime: Runtime, rows: int) -> tuple[float, float]:
    """Median errors against dropout passes in fp32: the variance's relative one, and the mean's in deviations."""
    batch, layers, dropout = agent.sample(), agent.critics.layers(), agent.critics.dropout
    x = pair(batch.observation, batch.action)[:rows]
    with runtime.precision():
        mean, variance = closed_form(layers, x, dropout)
    sampled = [monte_carlo(layers, row[None], dropout, PASSES) for row in x]
    true_mean, true_variance = (torch.cat(moment, 1) for moment in zip(*sampled, strict=True))
    mean_error = (mean - true_mean).abs() / true_variance.sqrt()
    return float((variance / true_variance - 1).abs().median()), float(mean_error.median())


def gradient_errors(agent: Agent, fast: Runtime) -> list[float]:
    """For each group of weights, the relative distance from eager fp32, on the same rows and noise."""
    gradients = []
    for runtime in (fast, replace(fast, bf16=False, compile=False)):
        agent.zero_grad()
        torch.manual_seed(1)
        runtime.accelerate(agent.losses)(agent.sample())[0].backward()
        groups: Any = agent.rates()
        gradients.append([torch.cat([weight.grad.flatten() for weight in weights]) for weights, _ in groups])
    return [float((ours - plain).norm() / plain.norm()) for ours, plain in zip(*gradients, strict=True)]


def main() -> None:
    settings = configure(*sys.argv[1:])
    runtime = Runtime.choose("cpu", settings.precision, settings.compile)
    agent = build_agent(settings, load_data(settings), runtime)
    agent.load_state_dict(checkpoint.load(RunDirectory(settings.directory()).checkpoint)["learner"]["model"])
    print(
        "Gradient errors (critics, actor, ...):", ", ".join(f"{error:.1%}" for error in gradient_errors(agent, runtime))
    )
    if isinstance(agent, UWAC):
        variance, mean = closed_form_errors(agent, runtime, rows=64)
        print(f"The closed form's median error: {variance:.2%} of the variance, {mean:.4f} deviations for the mean")


if __name__ == "__main__":
    main()
