import threading
from functools import partial

import pytest

from offrl import api
from offrl.run import loop
from offrl.run.chores import Chores
from tests.support import assert_identical, corridor, result_of


def test_background_jobs_let_the_caller_go_on_and_keep_their_order():
    gate, done = threading.Event(), []
    with Chores(background=True) as chores:
        chores.add(partial(gate.wait, 10))
        for number in range(5):
            chores.add(partial(done.append, number))
        assert not done
        gate.set()
    assert done == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("background", [False, True])
def test_a_failed_job_reaches_the_caller_and_stops_the_rest(background):
    done = []
    with pytest.raises(ZeroDivisionError), Chores(background) as chores:
        chores.add(lambda: 1 / 0)
        chores.add(partial(done.append, 1))
    assert not done


def test_a_run_whose_chores_lag_behind_saves_and_logs_the_same(monkeypatch):
    class Late(Chores):
        """Does its jobs as late as a background thread could."""

        def __init__(self, background):
            super().__init__(False)
            self.jobs = []

        def add(self, job):
            self.jobs.append(job)

        def wait(self):
            while self.jobs:
                self.jobs.pop(0)()

    def saved_steps(directory):
        save, seen = loop.checkpoint.save, []

        def watched(path, state):
            seen.append((state["history"][-1]["step"], int(state["learner"]["model"]["updates"])))
            save(path, state)

        with monkeypatch.context() as patch:
            patch.setattr(loop.checkpoint, "save", watched)
            api.train(*corridor("uwac"), "eval.every=5", "checkpoint.every=10", f"run_dir={directory}")
        return seen

    prompt = saved_steps("prompt")
    monkeypatch.setattr(loop, "Chores", Late)
    assert saved_steps("late") == prompt == [(10, 10), (20, 20)]
    assert_identical("prompt", "late")
    assert result_of("late")["return_mean"] == result_of("prompt")["return_mean"]
