import json
import shutil
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer
from minari.storage import get_dataset_path, remotes

from offrl.errors import InputError
from tests.support import load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DATASET = ("dataset=minari/id", "dataset.id=toys/three-v0")


def make(env_id="Corridor-v0", dataset_id="toys/three-v0", **options):
    env = gym.make(env_id) if isinstance(env_id, str) else env_id
    width, actions = env.observation_space.shape[0], env.action_space.shape[0]
    episodes = [
        EpisodeBuffer(
            observations=np.float32(np.arange(5) + 10 * i)[:, None].repeat(width, 1),
            actions=np.zeros((4, actions), np.float32),
            rewards=[1.0] * 4,
            terminations=[False, False, False, i == 0],
            truncations=[False, False, False, i > 0],
        )
        for i in range(3)
    ]
    minari.create_dataset_from_buffers(dataset_id, episodes, env, **options)
    return get_dataset_path(dataset_id)


def test_each_episode_starts_on_its_own_first_state():
    make(ref_min_score=0.0, ref_max_score=8.0)
    data = load(*DATASET)
    assert data.labelled.observation[:, 0].tolist() == [0, 1, 2, 3, 10, 11, 12, 13, 20, 21, 22, 23]
    assert (data.labelled.next_observation - data.labelled.observation == 1).all()
    assert np.flatnonzero(data.labelled.terminated).tolist() == [3]
    assert (data.task.spec.id, data.task.reference.score(4), data.task.reference.borrowed) == ("Corridor-v0", 50, False)


def test_evaluation_uses_the_recorded_spec_and_marks_borrowed_references():
    make(gym.make("Hopper-v5", max_episode_steps=77, ctrl_cost_weight=0.5), "mujoco/hopper/medium-v0")
    task = load("env=hopper", "dataset=minari/medium").task
    assert (task.spec.id, task.spec.max_episode_steps, task.spec.kwargs["ctrl_cost_weight"]) == ("Hopper-v5", 77, 0.5)
    assert (task.reference.source, task.reference.borrowed) == ("D4RL", True)


def test_pen_is_scored_under_the_rules_of_its_reference_returns():
    import gymnasium_robotics  # noqa: F401

    make("AdroitHandPen-v1", "D4RL/pen/human-v2", ref_min_score=0.0, ref_max_score=1.0)
    task = load("env=pen", "dataset=minari/human").task
    assert (task.spec.id, task.spec.max_episode_steps, task.reference.source) == ("offrl/PenD4RL-v0", 100, "D4RL")


def test_data_of_another_task_with_the_same_sizes_is_refused():
    make("Walker2d-v5")
    with pytest.raises(InputError, match="made in Walker2d-v5, which is not env=halfcheetah"):
        load("env=halfcheetah", *DATASET)


def test_metadata_cannot_call_just_any_function():
    path = make() / "data" / "metadata.json"
    metadata = json.loads(path.read_text())
    spec = json.loads(metadata["env_spec"]) | {"entry_point": "os:mkdir", "kwargs": {"path": "sprung"}}
    path.write_text(json.dumps(metadata | {"env_spec": json.dumps(spec)}))
    with pytest.raises(InputError, match="not a Gymnasium class"):
        load(*DATASET)
    assert not Path("sprung").exists()


@pytest.fixture
def remote(monkeypatch):
    """A folder that Minari's own download takes for its remote store."""
    folder = shutil.move(make(dataset_id="three-v0"), "remote")

    class Folder:
        cut = False

        def __init__(self, *_):
            pass

        def list_datasets(self, prefix=None):
            return ["three-v0"]

        def get_dataset_metadata(self, dataset_id):
            return json.loads(Path(folder, "data", "metadata.json").read_text())

        def download_dataset(self, dataset_id, path):
            shutil.copytree(folder, path / dataset_id)
            if self.cut:
                (path / dataset_id / "data" / "main_data.hdf5").write_bytes(b"\x89HDF")

    monkeypatch.setitem(remotes._registry, "folder", lambda: Folder)
    monkeypatch.setenv("MINARI_REMOTE", "folder://remote")
    return Folder


def test_only_a_whole_download_is_kept(remote):
    remote.cut = True
    with pytest.raises(InputError, match="Put its folder at"):
        load("dataset=minari/id", "dataset.id=three-v0")
    assert not get_dataset_path("three-v0").exists()
    remote.cut = False
    assert load("dataset=minari/id", "dataset.id=three-v0").summary["transitions"] == 12
    assert list(minari.list_local_datasets()) == ["three-v0"]
