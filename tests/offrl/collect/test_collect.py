import json
from pathlib import Path

import minari
import numpy as np
import pytest
import torch

from offrl import api
from offrl.collect.sac import Memory
from tests.support import QUICK, result_of, run

SMALL = (
    "sac.hidden=[32,32]",
    "sac.batch_size=64",
    "sac.random_steps=200",
    "sac.memory=4000",
    "sac.learning_rate=5e-3",
    "compile=false",
)


def test_lookahead_stays_within_an_episode_and_the_ring():
    memory = Memory(steps=8, envs=1, observation_size=1, action_size=1)
    for t in range(10):  # Step 4 terminates, and step 6 runs out of time. Steps 0 and 1 are overwritten.
        memory.add(np.float32([[t, 0, 1, t + 1, t == 4, t in (4, 6)]]))
    batch = memory.sample(300, lookahead=3, discount=0.5)
    rows = torch.stack([batch.observation[:, 0], batch.reward, batch.next_observation[:, 0], batch.continues], 1)
    expected = [[2, 1.75, 5, 0], [3, 1.5, 5, 0], [4, 1, 5, 0], [5, 1.5, 7, 0.5], [6, 1, 7, 1], [7, 1.75, 10, 0.25]]
    assert rows.unique(dim=0).tolist() == expected


def test_sac_learns_resumes_and_writes_a_dataset_that_minari_and_training_read():
    collect = ("env.id=tests.toys:Valve-v0", *SMALL, "sac.entropy_weight=0.05", "snapshot_every=150", "dir=valve")
    run("collect", *collect, "steps=150")
    first = Path("valve/policy-0000150.npz").stat().st_mtime_ns
    run("collect", *collect, "steps=300", "dataset_id=toys/valve-v0", "rows=250")
    assert Path("valve/policy-0000150.npz").stat().st_mtime_ns == first
    assert max(json.loads(Path("valve/returns.json").read_text()).values()) > -0.5

    dataset = minari.load_dataset("toys/valve-v0")
    assert (dataset.total_steps, dataset[249].observations["flow"].tolist()) == (250, [[7], [7]])
    assert minari.get_normalized_score(dataset, np.mean([episode.rewards for episode in dataset])) == pytest.approx(
        1, abs=0.15
    )
    directory = api.train("algo=bc", "dataset=minari/id", "dataset.id=toys/valve-v0", *QUICK, "train.steps=100")
    assert result_of(directory)["normalized_score"] > 80
    assert (
        api.load_policy(directory).state_dict()["units.observation.centre"][2] == 7
    )  # In the simulator's order of keys

    assert "exists" in run("collect", *collect, "dataset_id=toys/valve-v0", ok=False).stderr
    assert "other settings" in run("collect", *collect, "sac.tau=0.5", ok=False).stderr
