import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from offrl.data import generated
from offrl.data.settings import KINDS
from offrl.errors import InputError
from tests.support import load


def test_every_kind_has_its_policies_and_they_are_small():
    paths = {
        path for env, kinds in KINDS["generated"].items() for kind in kinds for path in generated.policies_of(env, kind)
    }
    assert paths - {None} == set(generated.POLICIES.glob("*/*.npz"))
    assert sum(path.stat().st_size for path in paths - {None}) < 10e6


def test_data_follows_from_its_own_seed_and_is_made_once(monkeypatch):
    dataset = ("env=hopper", "dataset=generated/random", "dataset.size=300")
    first, other = load(*dataset), load(*dataset, "dataset.seed=1")
    monkeypatch.setenv("OFFRL_CACHE", "elsewhere")
    again = load(*dataset, "seed=5")
    assert first.summary == again.summary and first.summary["hash"] != other.summary["hash"]
    assert (first.summary["source"], len(first.labelled)) == ("generated/hopper-random", 300)
    monkeypatch.setattr(generated, "run_episodes", None)
    assert load(*dataset).summary == first.summary


def test_the_thread_count_does_not_change_the_data(monkeypatch):
    hashes = set()
    for threads in (1, 2):
        monkeypatch.setenv("OFFRL_CACHE", f"cache{threads}")
        with threadpool_limits(threads):
            hashes.add(load("env=walker2d", "dataset=generated/expert", "dataset.size=1000").summary["hash"])
    assert len(hashes) == 1


@pytest.mark.parametrize(
    ("env", "least"), [("hopper", 3234), ("walker2d", 4363), ("halfcheetah", 9031), ("lunar_lander", 250)]
)
def test_the_experts_are_experts(env, least):
    assert load(f"env={env}", "dataset=generated/expert", "dataset.size=10000").summary["return_mean"] > least


def test_the_backward_walker_goes_backward():
    forward_speed = load("env=walker2d", "dataset=generated/backward", "dataset.size=2000").labelled.observation[:, 8]
    assert np.mean(forward_speed) < -0.5


def test_a_kind_that_does_not_exist_names_those_that_do():
    with pytest.raises(InputError, match="minari has no random data for hopper. It has: simple, medium, expert"):
        load("env=hopper", "dataset=minari/random")
