"""Scoring a finished run's saved policy again, and filming it."""

import itertools
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from gymnasium.envs.registration import EnvSpec
from torch import nn

from offrl.agent import act
from offrl.envs import simulator
from offrl.envs.rollout import run_episodes
from offrl.envs.task import Reference
from offrl.errors import InputError
from offrl.files import atomic, derive_seed, write_text
from offrl.run.analysis import analyse
from offrl.run.directory import Result, RunDirectory
from offrl.run.evaluation import Scorer
from offrl.run.export import load_policy
from offrl.run.settings import RescoreSettings, RunSettings

MOST_FRAMES_PER_SECOND = 30


def rescore(settings: RescoreSettings, stored: Callable[[RunDirectory], RunSettings]) -> Result:
    """Writes evaluation.json, and leaves the run's own result as it is. `stored` reads a run's settings."""
    directory = RunDirectory(settings.run_dir.expanduser())
    result = directory.read_result()
    if not result or result["status"] != "finished":
        raise InputError(f"{directory.path} holds no finished run.")
    if not result["simulator"] and (settings.video or not settings.uncertainty):
        raise InputError(f"{directory.path} was trained with env=none, so there is no simulator to score it in.")
    seed, scores = derive_seed("rescore", settings.seed), {"steps": result["steps"], "seed": settings.seed}
    torch.set_num_threads(1)
    if settings.uncertainty:
        scores |= analyse(stored(directory), directory, seed)
    if result["simulator"]:
        spec = simulator.from_json(result["simulator"], result["settings"]["env"]["id"])
        reference = result["reference"] and Reference(**result["reference"])
        policy, episodes = load_policy(directory.policy), settings.eval.episodes
        torch.manual_seed(seed)
        row = Scorer(spec, reference, episodes, result["settings"]["algo"]["discount"])(policy, seed)
        scores |= {"env_id": spec.id, "episodes": episodes} | row
    write_text(directory.path / "evaluation.json", json.dumps(scores, indent=1) + "\n")
    if settings.video:
        film(spec, policy, seed, directory.path / "video.mp4")
        scores["video"] = str(directory.path / "video.mp4")
    return scores


def film(spec: EnvSpec, policy: nn.Module, seed: int, path: Path) -> None:
    """One episode at its real speed. Fast simulators are filmed every few steps, since rendering is slow."""
    import imageio.v2 as imageio

    try:
        env = simulator.make(spec, render_mode="rgb_array")
        env.reset(seed=seed)
        env.render()
    except Exception as error:  # Each graphics library fails in its own way.
        raise InputError(
            f"Cannot render {spec.id}: {error}\n"
            "MuJoCo needs MUJOCO_GL=egl or osmesa, and Mesa's library for it (libegl1, libosmesa6)."
        ) from error
    rate = env.metadata.get("render_fps", MOST_FRAMES_PER_SECOND)
    stride, steps = int(-(-rate // MOST_FRAMES_PER_SECOND)), itertools.count()
    with atomic(path) as draft, imageio.get_writer(draft, fps=rate / stride, macro_block_size=2) as writer, env:

        def act_on_film(observation: np.ndarray) -> np.ndarray:
            if next(steps) % stride == 0:
                writer.append_data(np.asarray(env.render()))
            return act(policy, observation)

        next(run_episodes([env], act_on_film, [seed]))
