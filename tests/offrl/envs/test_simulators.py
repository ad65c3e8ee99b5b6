import itertools
import sys

import numpy as np
import pytest

from offrl.collect.behaviour import Behaviour
from offrl.data import generated
from offrl.envs import simulator
from offrl.envs.catalog import KNOWN
from offrl.envs.rollout import run_episodes
from offrl.envs.task import Reference
from offrl.errors import InputError
from tests.support import load


def make(name, version="d4rl"):
    return simulator.make(simulator.find(KNOWN[name].simulators[version]))


def test_locomotion_has_the_old_masses_and_friction():
    np.testing.assert_allclose(make("hopper").unwrapped.model.body_mass[1:], [3.534, 3.927, 2.714, 5.089], atol=1e-3)
    assert make("walker2d").unwrapped.model.geom("foot_geom").friction[0] == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("name", "hand", "thing"),
    [
        ("door", "grasp_site_id", lambda env: env.data.site_xpos[env.handle_site_id]),
        ("hammer", "S_grasp_site_id", lambda env: env.data.xpos[env.obj_body_id]),
        ("relocate", "S_grasp_site_id", lambda env: env.data.xpos[env.obj_body_id]),
    ],
)
def test_adroit_subtracts_the_distance_that_v1_adds(name, hand, thing):
    rewards = []
    for env in (make(name), make(name, "v1")):
        env.reset(seed=0)
        rewards.append(env.step(np.zeros(env.action_space.shape))[1])
    distance = np.linalg.norm(env.unwrapped.data.site_xpos[getattr(env.unwrapped, hand)] - thing(env.unwrapped))
    assert distance > 0.05 and rewards[0] == pytest.approx(rewards[1] - 0.2 * distance)


def test_pen_ends_when_it_drops_or_after_100_steps():
    env = make("pen")
    episodes = list(run_episodes([env], Behaviour().acting(env.action_space.low, env.action_space.high, 0), range(8)))
    assert any(episode.terminated for episode in episodes)
    for episode in episodes:
        assert episode.terminated == (episode.observations[-1][26] < 0.075)
        assert episode.terminated or len(episode.rewards) == 100


def test_hopper_scores():
    scores = map(Reference(*KNOWN["hopper"].reference, "D4RL").score, (-20.272305, 1607.014, 3234.3))
    assert list(scores) == pytest.approx([0, 50, 100], abs=1e-3)


@pytest.mark.parametrize(
    ("name", "version"), [("hopper", "d4rl"), ("hopper", "v4"), ("walker2d", "v4"), ("walker2d", "v5")]
)
def test_a_file_is_evaluated_in_the_simulator_that_made_it(name, version):
    spec = simulator.find(KNOWN[name].simulators[version])
    generated._write(
        "log.npz", generated.play(spec, [Behaviour.load(generated.POLICIES / name / "medium.npz")], 500, 0)
    )
    task = load(f"env={name}", "dataset=file", "dataset.path=log.npz").task
    assert (task.spec.id, task.reference.borrowed) == (spec.id, version != "d4rl")


@pytest.mark.parametrize(
    ("env_id", "message"), [("CartPole-v1", "discrete"), ("tests.toys:Camera-v0", "images"), ("Nope-v0", "Nope")]
)
def test_tasks_that_cannot_work_are_refused(env_id, message):
    with pytest.raises(InputError, match=message):
        simulator.make(simulator.find(env_id))


def test_without_box2d_its_tasks_say_how_to_build_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "Box2D", None)
    with pytest.raises(InputError, match="make lunar-lander.*--no-build-isolation box2d-py"):
        make("lunar_lander", "v3")
    assert make("hopper").action_space.shape == (3,)


def test_episodes_share_each_policy_call_and_come_in_order():
    sizes = []

    def act(observations):
        sizes.append(len(observations))
        return np.zeros((len(observations), 3))

    episodes = list(itertools.islice(run_episodes([make("hopper") for _ in range(4)], act, itertools.count()), 6))
    assert [episode.seed for episode in episodes] == list(range(6)) and set(sizes) == {4}
    alone = next(run_episodes([make("hopper")], act, [5]))
    assert alone.rewards == episodes[5].rewards


def third_party_policy(path):
    arrays = dict(np.load(path))
    layers, activation = (
        int(arrays["n_layers"]),
        {"tanh": np.tanh, "relu": lambda x: x.clip(0)}[str(arrays["activation"])],
    )

    def act(observation):
        h = ((observation - arrays["obs_mean"]) / arrays["obs_std"]).clip(-arrays["obs_clip"], arrays["obs_clip"])
        for i in range(layers):
            h = (activation(h) if i else h) @ arrays[f"W{i}"] + arrays[f"b{i}"]
        h = h * arrays["out_scale"] + arrays["out_shift"]
        return np.tanh(h) if arrays["output"] == "tanh" else h.clip(-1, 1)

    return act


@pytest.mark.parametrize(
    ("name", "policy", "episodes", "score", "within"),
    [("hopper", "sb3_tqc_Hopper", 10, 116.1, 2), ("pen", "dapg_pen", 200, 107, 10)],
)
def test_old_policies_score_as_they_did(shared, name, policy, episodes, score, within):
    played = run_episodes(
        [make(name) for _ in range(10)], third_party_policy(shared / "policies" / f"{policy}.npz"), range(episodes)
    )
    mean = np.mean([sum(episode.rewards) for episode in played])
    print(mean)
    assert Reference(*KNOWN[name].reference, "D4RL").score(mean) == pytest.approx(score, abs=within)
