import dataclasses

import numpy as np
import pytest
import torch

from combo_u import fitting
from combo_u.models import Termination, fit_dynamics, fit_reward, fit_termination
from combo_u.rollouts import ModelBuffer
from combo_u.world import RULES, fit_world, never
from offrl.data.feed import Feed
from tests.support import PLAIN, agent_of, batch_of, configure, load, small, task_of, transitions


@pytest.mark.parametrize("value", [-200, 200, np.nan])
def test_a_wild_hopper_state_is_terminal(value):
    states = torch.zeros(11, 11)
    states[:, 0] = 1.2
    states[range(1, 11), range(1, 11)] = value
    assert RULES["hopper"](None, None, states).tolist() == [False] + [True] * 10


@pytest.mark.parametrize("env", ["hopper", "walker2d", "halfcheetah"])
def test_the_rules_agree_with_the_simulator(env):
    rows = load(f"env={env}", "dataset=generated/random", "dataset.size=2000").labelled
    assert RULES[env](None, None, torch.from_numpy(rows.next_observation)).tolist() == rows.terminated.tolist()


def test_rules_go_by_exact_name_and_other_tasks_get_a_classifier():
    settings = configure("env=none", "dataset=file", "dataset.path=unused", *small("combo")).algo
    ending, endless = transitions(terminated=np.arange(64) < 5), transitions()
    feeds = [
        Feed(task_of(ending, "hopper"), ending),
        Feed(task_of(ending, "hopper2"), ending),
        Feed(task_of(endless), endless),
    ]
    ends = [fit_world(settings, feed, PLAIN, 0).ends for feed in feeds]
    assert ends[0] is RULES["hopper"] and isinstance(ends[1], Termination) and ends[2] is never
    altered = ("+env.kwargs.healthy_z_range=[0.1,9]", "dataset=generated/random", "dataset.size=50")
    assert load("env=hopper", *altered).task.known is None


def rolled_out(starts, step, ends):
    rollouts = agent_of("combo").rollouts
    rollouts.world.dynamics.forward, rollouts.world.ends = (
        lambda state, _: step(state),
        lambda _, __, state: ends(state),
    )
    rollouts.add_round(starts, lambda state: torch.zeros(len(state), 2))
    return rollouts, batch_of()._make(column[: rollouts.buffer.filled] for column in rollouts.buffer.columns())


def test_a_fall_ends_a_rollout_and_the_length_does_not():
    _, rows = rolled_out(torch.zeros(1, 3), lambda state: state + 1, lambda state: state[:, 0] == 2)
    assert (rows.observation[:, 0].tolist(), rows.continues.tolist()) == ([0, 1], [1, 0])
    rollouts, rows = rolled_out(torch.zeros(1, 3), lambda state: state + 1, lambda state: state[:, 0] < 0)
    assert (rows.continues.tolist(), rollouts.metrics()["model/rollout_length"]) == ([1] * 5, 5)


def test_rows_that_are_not_finite_are_left_out_and_counted():
    starts = torch.arange(100.0)[:, None].expand(-1, 3)
    rollouts, rows = rolled_out(
        starts, lambda state: state.where(state >= 3, torch.inf), lambda state: state[:, 0] > -1
    )
    assert sorted(rows.observation[:, 0].tolist()) == list(range(3, 100))
    assert rollouts.metrics()["model/rows_left_out"] == 3


def test_each_row_goes_through_one_kept_member_at_random():
    rollouts = agent_of("combo").rollouts
    dynamics = rollouts.world.dynamics
    dynamics.net.weights[-1].zero_(), dynamics.floor.fill_(-60), dynamics.ceiling.fill_(-50)
    dynamics.net.biases[-1].copy_(torch.arange(5.0).view(5, 1, 1))
    starts = torch.arange(1000.0)[:, None].expand(-1, 3) / 1000
    rows = rollouts.step(starts, lambda state: torch.zeros(len(state), 2))
    member = dynamics.targets(rows.next_observation - rows.observation)[rows.observation[:, 0].argsort(), 0]
    torch.testing.assert_close(member, member.round(), atol=1e-3, rtol=0)
    assert member.round().long().bincount().tolist() == [200] * 5 and len(member[:20].round().unique()) > 3


def test_the_buffer_keeps_its_last_rounds():
    buffer = ModelBuffer(2, 10, 3, 2)
    for number, rows in enumerate((10, 3, 7)):
        buffer.add(batch_of(rows, reward=torch.full((rows,), float(number))))
    rewards = buffer.sample(2000, buffer.filled)[2]
    assert set(rewards.tolist()) == {1, 2} and (rewards == 1).float().mean() == pytest.approx(0.3, abs=0.05)


def fit_settings(**changes):
    settings = configure("env=none", "dataset=file", "dataset.path=unused", "algo=combo").algo.dynamics
    return dataclasses.replace(
        settings, **{"hidden": (32, 32), "members": 3, "keep": 2, "batch_size": 64, "lr": 5e-3} | changes
    )


def test_the_models_learn_and_stop_early(caplog):
    rows = transitions(2000)
    noise = np.random.default_rng(1).normal(0, 0.2, (2000, 3))
    following = np.float32(rows.observation + 5 + rows.action[:, :1] + noise)
    rows = dataclasses.replace(
        rows, next_observation=following, reward=rows.action[:, 1] * 3, terminated=following[:, 0] > 6
    )
    state, action, following = map(torch.from_numpy, (rows.observation, rows.action, following))
    with caplog.at_level("INFO", "combo_u"):
        dynamics = fit_dynamics(fit_settings(check_every=50), [rows], PLAIN, 0)
    assert caplog.records[0].args[1] < 5000
    residual = dynamics(state, action) - state - 5 - action[:, :1]
    assert (residual.mean().item(), residual.std().item()) == pytest.approx((0, 0.2), abs=0.04)
    reward = fit_reward(fit_settings(max_updates=300), [rows], PLAIN, 0)
    assert np.abs(reward.label(rows, PLAIN) - rows.reward).mean() < 0.1
    assert reward(state, 100 * action).abs().max() <= 3
    ends = fit_termination(fit_settings(max_updates=300), [rows], PLAIN, 0)(state, action, following)
    assert (ends.numpy() == rows.terminated).mean() > 0.96


def test_the_cache_goes_by_content_and_a_hit_equals_a_miss(monkeypatch):
    fits, fit, rows = [], fitting._fit, transitions()
    monkeypatch.setattr(fitting, "_fit", lambda *args: fits.append(args[0]) or fit(*args))
    settings, outcomes = fit_settings(max_updates=5), []
    for _ in range(2):
        torch.manual_seed(0)
        outcomes.append([fit_reward(settings, [rows], PLAIN, 0).state_dict(), torch.rand(1)])
    torch.testing.assert_close(*outcomes, rtol=0, atol=0)
    changed = rows.with_reward(np.where(np.arange(64) == 3, np.float32(9), rows.reward))
    for data in (changed, rows):
        fit_reward(settings, [data], PLAIN, 0), fit_dynamics(settings, [data], PLAIN, 0)
    fit_reward(settings, [rows], PLAIN, 1), fit_reward(fit_settings(max_updates=6), [rows], PLAIN, 0)
    assert fits == ["reward", "reward", "dynamics", "reward", "reward"]
