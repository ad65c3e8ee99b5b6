from pathlib import Path

import numpy as np
import pytest
import torch

from combo_u import models
from combo_u.strategies import best_episodes
from offrl import api
from offrl.errors import InputError
from offrl.run.setup import build_agent, load_data
from tests.support import (
    CORRIDOR,
    PLAIN,
    QUICK,
    assert_identical,
    configure,
    corridor,
    metrics_of,
    result_of,
    run,
    small,
    transitions,
    write,
)
from tests.toys import corridor_rows

# The rows that reach the dynamics model, the reward model, the Bellman loss, push-up and push-down; U's reward
TABLE = {
    "labelled_only": ("L", "L", "LM", "L", "M", None),
    "reward_prediction": ("LU", "L", "LMU", "LU", "M", "predicted"),
    "dynamics_only": ("LU", "L", "LM", "L", "M", None),
    "uds": ("LU", "LU", "LMU", "LU", "M", -3),
    "pessimistic": ("LU", "L", "LMU", "L", "MU", "predicted"),
    "cds_uds": ("LU", "LU", "LMU", "LU", "M", -3),
    "oracle": ("LU", "LU", "LMU", "LU", "M", 50),
}
MODEL_STATE = 9


def sources(hidden=50.0):
    """Labelled rows have negative states and rewards of -3 and -1. Unlabelled rows have positive states."""
    write("u.npz", **corridor_rows(positions=(0.1, 1)) | {"rewards": np.full(400, hidden)})
    labelled = write("l.npz", **corridor_rows(positions=(-1, -0.1)) | {"rewards": np.resize([-3.0, -1.0], 400)})
    return (*CORRIDOR, *labelled, "dataset@unlabelled=file", "unlabelled.path=u.npz")


def origins(states):
    return "".join(sorted({"M" if state > 2 else "U" if state > 0 else "L" for state in states.flatten().tolist()}))


def built(*overrides):
    settings = configure(*sources(), *overrides)
    agent = build_agent(settings, load_data(settings), PLAIN)
    agent.prepare(0)
    if getattr(agent, "rollouts", None):
        agent.rollouts.buffer.column0.fill_(MODEL_STATE)
    batch = agent.sample()
    return agent, batch, agent.units.observation.undo(batch.observation)[:, 0]


def q_gradient(agent, batch):
    """Of the critic's loss, in each row's own value."""
    q = torch.full((2, len(batch.reward)), 100.0, requires_grad=True)
    agent.critics.forward = lambda *_: q
    agent.critic_loss(batch, None)[0].backward()
    return q.grad[0]


@pytest.mark.parametrize("strategy", TABLE)
def test_which_rows_reach_which_learner(strategy, monkeypatch):
    seen, fitted = {}, models.fitted

    def spy(name, make, settings, parts, *rest):
        seen[name] = origins(torch.cat([inputs[:, 0] for inputs, _ in parts]))
        return fitted(name, make, settings, parts, *rest)

    monkeypatch.setattr(models, "fitted", spy)
    choice = (*small("combo"), f"reward_strategy={strategy}", "algo.penalty.form=mean")
    agent, batch, states = built(*choice, "algo.beta=0")
    bellman = q_gradient(agent, batch)
    penalty = q_gradient(built(*choice, "algo.beta=1")[0], batch) - bellman
    *expected, reward = TABLE[strategy]
    reach = [origins(states[rows]) for rows in (bellman > 0, penalty < -1e-4, penalty > 1e-4)]
    assert [seen["dynamics"], seen["reward"], *reach] == expected
    shared = batch.reward[(states > 0) & (states < 2)]
    if reward == "predicted":
        assert ((shared > -3) & (shared < -1)).all() and shared.std() > 0
    else:
        assert set(shared.tolist()) == {reward} - {None}


@pytest.mark.parametrize(
    ("algo", "strategy", "rho", "expected"),
    [
        ("combo", "uds", "model", "M"),
        ("combo", "pessimistic", "model", "MU"),
        ("combo", "uds", "all", "LMU"),
        ("cql", "pessimistic", None, "LU"),
    ],
)
def test_whose_states_the_soft_maximum_covers(algo, strategy, rho, expected):
    agent, batch, _ = built(*small(algo), f"reward_strategy={strategy}", *([f"algo.rho={rho}"] if rho else []))
    seen = []
    agent.critics.register_forward_pre_hook(lambda _, args: seen.append(args[0]) if args[1].ndim == 3 else None)
    agent.losses(batch)
    assert [origins(agent.units.observation.undo(states)) for states in seen] == [expected]


@pytest.mark.parametrize(
    ("strategy", "setting", "strength"),
    [
        ("uds", "algo.rho=model", 1),
        ("pessimistic", "algo.rho=all", 1 / 4),
        ("pessimistic", "algo.rho=model", 1 / 3),
        ("pessimistic", "algo.penalty.balanced=false", 1),
    ],
)
def test_labelled_rows_are_pushed_up_no_harder_than_a_state_is_pushed_down(strategy, setting, strength):
    agent, _, _ = built(*small("combo"), f"reward_strategy={strategy}", setting)
    assert agent.push_up(torch.zeros(2, 32), torch.ones(32))[1].item() == pytest.approx(strength)
    assert agent.settings.bound_target == (strategy == "pessimistic")


@pytest.mark.parametrize("strategy", [*TABLE, "best_episodes"])
def test_hidden_rewards_change_nothing_but_the_oracle(strategy):
    runs = []
    for hidden in (50.0, 1e9) if strategy == "oracle" else (1e9, np.nan):
        overrides = (*sources(hidden), *small("combo"), *QUICK, "train.steps=8", f"reward_strategy={strategy}")
        runs.append(api.train(*overrides, f"run_dir=run{len(runs)}"))
    if strategy == "oracle":
        assert metrics_of(runs[0]) != metrics_of(runs[1])
    else:
        assert_identical(*runs)


@pytest.mark.parametrize(
    ("algo", "strategy", "expected"),
    [
        ("bc", "labelled_only", "L"),
        ("bc", "uds", "LU"),
        ("bc", "oracle", "LU"),
        ("uwac", "reward_prediction", "LU"),
        ("bear", "uds", "LU"),
    ],
)
def test_strategies_serve_other_algorithms(algo, strategy, expected):
    agent, batch, states = built(*small(algo), f"reward_strategy={strategy}")
    assert origins(states) == expected and agent.losses(batch)[0].isfinite()


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("algo=combo", "Choose what to do with them.*labelled_only.*oracle"),
        ("algo=cql reward_strategy=dynamics_only", "only feeds a dynamics model"),
        ("algo=uwac reward_strategy=pessimistic", "needs a conservative critic"),
        ("algo=bc reward_strategy=cds_uds", "needs a conservative critic"),
        ("algo=bc reward_strategy=reward_prediction", "cloning reads no rewards"),
        ("algo=cql reward_strategy=uds algo.penalty.form=mean", "has none"),
    ],
)
def test_a_pairing_that_makes_no_sense_fails_before_any_data_is_read(choice, message):
    with pytest.raises(InputError, match=message):
        configure("env=hopper", "dataset=d4rl/expert", "dataset@unlabelled=d4rl/random", *choice.split())


def test_a_strategy_without_the_rows_that_it_needs_is_refused():
    with pytest.raises(InputError, match="has no unlabelled rows"):
        api.train(*corridor("cql"), "reward_strategy=uds")
    with pytest.raises(InputError, match="needs the true reward"):
        api.train(*sources(np.nan), *small("cql"), *QUICK, "reward_strategy=oracle")


@pytest.mark.parametrize(("rows", "share", "counts"), [(400, 0.5, [16, 16]), (400, 0.75, [24, 8]), (1, 0.5, [31, 1])])
def test_few_unlabelled_rows_are_not_drawn_more_often_than_labelled_ones(rows, share, counts):
    choice = ("reward_strategy=uds", f"reward_strategy.labelled_share={share}", f"unlabelled.size={rows}")
    agent, _, _ = built(*small("combo"), *choice)
    assert agent.counts(32) == counts


def test_several_unlabelled_sources_are_joined():
    write("third.npz", **corridor_rows(30, positions=(3, 4)))
    more = ("dataset@unlabelled2=file", "unlabelled2.path=third.npz", "unlabelled.size=100", "reward_strategy=uds")
    data = load_data(configure(*sources(), *more))
    assert (len(data.unlabelled), data.summary["unlabelled"], (data.unlabelled.observation > 2).sum()) == (130, 130, 30)


def test_a_parallel_sweep_fits_each_model_once():
    strategies = "reward_strategy=dynamics_only,pessimistic,reward_prediction"
    log = run(
        "train",
        "-m",
        *sources(),
        *small("combo"),
        *QUICK,
        strategies,
        "hydra/launcher=local",
        "hydra.launcher.n_jobs=2",
    ).stderr
    assert (log.count("Fitted the dynamics"), log.count("Fitted the reward")) == (1, 1)
    assert [result_of(path.parent)["status"] for path in Path("runs").glob("*/*/*/*/result.json")] == ["finished"] * 3


def test_unlabelled_data_shows_the_way_that_labelled_data_does_not():
    """L has the reward at the far end, but near the start it only ever walks away from there."""
    start, goal = corridor_rows(300, 0, (-1, 0.1), (-1, -0.3)), corridor_rows(300, 1, (0.7, 1), (0, 1))
    labelled = write("l.npz", **{key: np.concatenate([start[key], goal[key]]) for key in start})
    write("u.npz", **corridor_rows(2000, 2))
    settings = (
        *(*CORRIDOR, *labelled, "dataset@unlabelled=file", "unlabelled.path=u.npz", *small("combo"), *QUICK),
        *(
            "train.steps=600",
            "log.every=600",
            "algo.batch_size=64",
            "algo.discount=0.9",
            "algo.tau=0.05",
            "algo.beta=0.5",
        ),
        *("algo.actor_lr=3e-3", "algo.critic_lr=3e-3", "algo.entropy_weight=0.1", "algo.rollout.length=1"),
        *("algo.rollout.every=100", "algo.dynamics.max_updates=300", "algo.dynamics.lr=1e-2"),
        *("reward_model.max_updates=300", "reward_model.lr=1e-2"),
    )
    alone, helped = (
        result_of(api.train(*settings, f"reward_strategy={name}"))["return_mean"] for name in ("labelled_only", "uds")
    )
    assert alone < 1 and helped > 5


def episodes(*specs):
    """Each is (reward at every step, length, whether it ends the task)."""
    parts = []
    for number, (reward, length, ends) in enumerate(specs):
        states = np.float32(100 * number + np.arange(length + 1))[:, None]
        columns = {
            "reward": np.full(length, reward, np.float32),
            "terminated": (np.arange(length) == length - 1) & ends,
        }
        parts.append(transitions(length, observation=states[:-1], next_observation=states[1:], **columns))
    return type(parts[0]).join(parts)


@pytest.mark.parametrize(("percentile", "expected"), [(0.0, [1.5, 2.5, 5.0]), (0.9, [2.5])])
def test_episodes_are_shared_whole_if_their_return_matches_the_labelled_ones(percentile, expected):
    labelled = episodes((1, 10, False), (2, 10, False))
    candidates = episodes((0.5, 10, False), (1.5, 10, False), (2.5, 4, False), (5, 3, True), (9, 1, True))
    kept = best_episodes(candidates, labelled, percentile)
    assert kept.reward.tolist() == [reward for reward in candidates.reward.tolist() if reward in expected]


def test_cloning_takes_the_best_episodes_and_no_others(monkeypatch):
    def label(self, rows, runtime):
        return np.where(rows.observation[:, 0] > 0.5, np.float32(0), np.float32(-3))

    monkeypatch.setattr(models.Reward, "label", label)
    _, _, states = built(*small("bc"), "reward_strategy=best_episodes", "reward_model.max_updates=1")
    assert origins(states) == "LU" and (states[states > 0] > 0.5).all()


def test_cloning_cannot_pick_episodes_from_a_file_with_no_rewards():
    file = write("u.npz", **corridor_rows() | {"rewards": np.full(400, np.nan)})
    with pytest.raises(InputError, match="has no rewards to train on"):
        api.train(*CORRIDOR, *file, *small("bc"), *QUICK, "reward_strategy=best_episodes")


def test_with_no_good_episode_the_unlabelled_rows_still_fit_the_dynamics(monkeypatch):
    monkeypatch.setattr(models.Reward, "label", lambda self, rows, runtime: np.full(len(rows), -3, np.float32))
    settings = configure(*sources(), *small("combo_plus"), "reward_strategy=best_episodes")
    feed = settings.reward_strategy.feed(load_data(settings), PLAIN, 0)
    assert feed.shared is None and len(feed.extra_dynamics) == 400


@pytest.mark.parametrize(("strategy", "expected"), [("uds", "LU"), ("pessimistic", "L")])
def test_the_actor_clones_the_rows_that_are_pushed_up(strategy, expected):
    agent, batch, states = built(*small("combo_plus"), f"reward_strategy={strategy}")
    action = batch.action.requires_grad_()
    agent.actor_loss(batch)[0].backward()
    assert origins(states[action.grad[:, 0] != 0]) == expected
