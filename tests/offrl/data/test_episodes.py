import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from combo_u.models import dynamics_examples
from offrl.data.episodes import pick_episodes
from offrl.errors import InputError
from tests.support import CORRIDOR, load, write

NO_SIMULATOR = ("env=none", "env.holdout=0.01")


def chain(states, **columns):
    rows = len(states)
    base = {"observations": np.array(states, float), "actions": np.zeros(rows), "rewards": np.ones(rows)}
    return write("log.hdf5", **base | {"terminals": np.zeros(rows)} | columns)


def test_an_episode_is_never_joined_to_the_next():
    rows = load(*CORRIDOR, *chain([0, 1, 2, 100, 101], terminals=[0, 0, 1, 0, 1], rewards=[0, 0, 7, 0, 9])).labelled
    assert rows.reward[rows.terminated].tolist() == [7, 9]
    inputs, changes = dynamics_examples(rows)
    assert (inputs[:, 0].tolist(), changes[:, 0].tolist()) == ([0, 1, 100], [1, 1, 1])


def test_stored_successors_are_used_as_they_are():
    data = load(*CORRIDOR, *chain([0, 1, 100], terminals=[0, 1, 0], timeouts=[0, 0, 1], next_observations=[1, 2, 105]))
    assert data.labelled.next_observation[:, 0].tolist() == [1, 2, 105]
    assert data.labelled.next_known.all() and data.summary["dropped"] == 0


def test_returns_count_the_rows_that_are_dropped():
    data = load(*CORRIDOR, *chain(range(6), timeouts=[0, 0, 1, 0, 0, 1], rewards=[1, 1, 1, 2, 2, 2]))
    assert [data.summary[key] for key in ("transitions", "dropped", "episodes", "return_mean")] == [6, 2, 2, 4.5]
    assert data.labelled.observation[:, 0].tolist() == [0, 1, 3, 4]
    assert not data.labelled.terminated.any()


def test_a_row_that_is_both_terminated_and_truncated_is_terminal():
    assert load(*CORRIDOR, *chain([0, 1], terminals=[0, 1], timeouts=[0, 1])).labelled.terminated.tolist() == [0, 1]


def test_without_timeouts_the_time_limit_truncates():
    terminals = np.isin(np.arange(33), [9, 22])  # At the limit of 10; then no flag at the limit; then a true end
    data = load(*CORRIDOR, *chain(range(33), terminals=terminals))
    assert data.labelled.observation[data.labelled.terminated, 0].tolist() == [22]
    assert set(range(33)) - set(data.labelled.observation[:, 0]) == {9, 19, 32}
    assert data.summary["episodes"] == 4


@pytest.mark.parametrize("env", [("env=halfcheetah", "env.simulator=v4"), ("env.id=HalfCheetah-v5",)])
def test_a_task_that_cannot_terminate_has_no_terminal_rows(env):
    columns = {"observations": np.zeros((4, 17)), "actions": np.zeros((4, 6)), "rewards": np.ones(4)}
    data = load(*env, *write("log.npz", **columns, terminals=[0, 1, 0, 1]))
    assert (data.summary["episodes"], data.summary["dropped"], data.labelled.terminated.sum()) == (2, 2, 0)


def test_a_file_may_end_in_mid_episode():
    assert load(*CORRIDOR, *chain(range(4), timeouts=[0, 1, 0, 0])).labelled.observation[:, 0].tolist() == [0, 2]


def test_timeouts_inside_episodes_need_a_decision():
    file = chain(list(range(8)) * 2, terminals=np.arange(16) % 8 == 7, timeouts=np.arange(16) % 8 == 3)
    with pytest.raises(InputError, match="dataset.timeouts=ignore"):
        load(*CORRIDOR, *file)
    assert load(*CORRIDOR, *file, "dataset.timeouts=ignore").summary["episodes"] == 2
    assert load(*CORRIDOR, *file, "dataset.timeouts=keep").summary["episodes"] == 4


def test_a_done_flag_counts_only_where_a_timeout_can_be_told_from_it():
    columns = {"obs": np.arange(4), "acts": np.zeros(4), "rews": np.ones(4), "dones": [0, 1, 0, 1]}
    with pytest.raises(InputError, match="done flag does not say"):
        load(*NO_SIMULATOR, *write("log.npz", **columns))
    rows = load(*CORRIDOR, *write("log.npz", **columns, timeouts=[0, 1, 0, 0])).labelled
    assert rows.observation[rows.terminated, 0].tolist() == [3]


def test_interleaved_episodes_are_refused():
    with pytest.raises(InputError, match="episode in row 0 breaks off"):
        load(*CORRIDOR, *chain(range(4), episode=[1, 2, 1, 2]))


def test_size_takes_whole_episodes_and_leaves_the_cut_one_out_of_the_return():
    file = chain(range(50), terminals=np.arange(50) % 5 == 4)
    picks = [load(*CORRIDOR, *file, "dataset.size=12", f"dataset.seed={seed}") for seed in (0, 0, 1)]
    assert [picks[0].summary[key] for key in ("transitions", "episodes", "return_mean", "dropped")] == [12, 3, 5, 0]
    assert picks[0].labelled.terminated.sum() == 2
    assert picks[0].summary["hash"] == picks[1].summary["hash"] != picks[2].summary["hash"]


@given(st.lists(st.integers(1, 6), min_size=1, max_size=8), st.integers(1, 48), st.integers(0, 9))
def test_picked_rows_are_beginnings_of_episodes_and_at_most_one_is_cut(lengths, size, seed):
    last = np.concatenate([np.arange(length)[::-1] == 0 for length in lengths])
    episodes = np.split(pick_episodes(last, size, seed), np.cumsum(lengths)[:-1])
    assert sum(episode.sum() for episode in episodes) == min(size, sum(lengths))
    assert all(episode[: episode.sum()].all() for episode in episodes)
    assert sum(0 < episode.sum() < len(episode) for episode in episodes) <= 1


def test_held_out_rows_are_whole_episodes_that_training_never_sees():
    data = load("env=none", "env.holdout=0.2", *chain(range(50), terminals=np.arange(50) % 5 == 4))
    held, trained = (set(rows.observation[:, 0] // 5) for rows in (data.heldout, data.labelled))
    assert (len(held), len(trained), held & trained) == (2, 8, set())
