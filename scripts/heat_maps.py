"""Train on LunarLander without the left half of its data, then without the upper half, and map the uncertainty."""

import argparse
import json
from pathlib import Path

import numpy as np
import torch
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from offrl import api
from offrl.agent import ValueAgent
from offrl.cli.exits import plain_exits
from offrl.console import say
from offrl.data.transitions import Transitions
from offrl.run.analysis import restore_agent
from offrl.run.directory import RunDirectory
from offrl.run.setup import load_data
from offrl.uncertainty import auc

REMOVED = {"left": lambda state: state[:, 0] < 0, "upper": lambda state: state[:, 1] > 0.7}  # It starts at (0, 1.4).
X, Y = np.linspace(-0.6, 0.6, 41), np.linspace(-0.1, 1.5, 41)
ROWS_PER_CELL = 32


def expert_rows(size: int, seed: int) -> Transitions:
    choice = ("env=lunar_lander", "dataset=generated/expert", f"dataset.size={size}", f"dataset.seed={seed}")
    return load_data(api.configure(*choice)).labelled


def train_on(rows: Transitions, path: Path, overrides: list[str]) -> ValueAgent:
    np.savez(
        path,
        observations=rows.observation,
        actions=rows.action,
        rewards=rows.rewards,
        next_observations=rows.next_observation,
        terminals=rows.terminated,
        timeouts=~rows.goes_on(),
    )
    command = ("env=lunar_lander", "dataset=file", f"dataset.path={json.dumps(str(path))}", *overrides)
    settings = api.configure(*command)
    return restore_agent(settings, RunDirectory(api.train(*command)), load_data(settings))


@torch.no_grad()
def uncertainty(agent: ValueAgent, observation: np.ndarray, action: np.ndarray) -> np.ndarray:
    units = agent.units
    return agent.uncertainty(units.observation(torch.tensor(observation)), units.action(torch.tensor(action))).numpy()


def over_positions(agent: ValueAgent, observation: np.ndarray, action: np.ndarray) -> np.ndarray:
    """In each cell, the median over the same rows moved there. Only the position differs between cells."""
    picked = np.random.default_rng(0).integers(len(action), size=ROWS_PER_CELL)
    centres = np.stack(np.meshgrid((X[1:] + X[:-1]) / 2, (Y[1:] + Y[:-1]) / 2), -1)
    states = np.tile(observation[picked], (*centres.shape[:2], 1, 1))
    states[..., :2] = centres[:, :, None]
    return np.array([[np.median(uncertainty(agent, cell, action[picked])) for cell in row] for row in states])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="as for train.py, such as algo=uwac length=short")
    parser.add_argument("--rows", type=int, default=100_000, help="of expert data, before half is removed")
    parser.add_argument("--out", type=Path, default=Path("runs/heat_maps"), help="for the figure and the datasets")
    arguments = parser.parse_args()
    name = api.configure("env=lunar_lander", "dataset=generated/expert", *arguments.overrides).algo.name
    arguments.out.mkdir(parents=True, exist_ok=True)
    rows, fresh = expert_rows(arguments.rows, 0), expert_rows(arguments.rows // 5, 1)
    figure, findings = Figure(figsize=(9, 6.5), layout="constrained"), {}
    for half, (density, heat) in zip(REMOVED, figure.subplots(2, 2, sharex=True, sharey=True), strict=True):
        kept = rows.take(~REMOVED[half](rows.observation))
        agent = train_on(kept, arguments.out / f"without-{half}.npz", arguments.overrides)
        values, removed = uncertainty(agent, fresh.observation, fresh.action), REMOVED[half](fresh.observation)
        ratio, area = (
            float(np.median(values[removed]) / np.median(values[~removed])),
            auc(values[~removed], values[removed]),
        )
        findings[half] = {"median_ratio": ratio, "auc": area}
        say(f"Without the {half} half, new rows there have {ratio:.2f} times the uncertainty. AUC {area:.3f}")

        figure.colorbar(density.hist2d(*kept.observation[:, :2].T, (X, Y), norm=LogNorm())[3])
        grid = over_positions(agent, kept.observation, kept.action)
        figure.colorbar(heat.pcolormesh(X, Y, grid, norm=LogNorm(), cmap="inferno"))
        density.set(title=f"Rows, without the {half} half", xlabel="Horizontal position", ylabel="Height")
        heat.set(title="Uncertainty", xlabel="Horizontal position")
    figure.suptitle(f"{name} on continuous LunarLander", parse_math=False)
    figure.savefig(path := arguments.out / f"{name}.png", dpi=90)
    path.with_suffix(".json").write_text(json.dumps(findings, indent=1) + "\n")
    say(f"Figure: {path}")


if __name__ == "__main__":
    with plain_exits():
        main()
