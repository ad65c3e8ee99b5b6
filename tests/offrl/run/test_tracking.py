from pathlib import Path

import pytest

from offrl import api
from offrl.run import tracking
from tests.support import corridor, metrics_of, result_of, wandb_says


def test_wandb_gets_each_step_once_also_after_a_resume():
    overrides = (*corridor("uwac"), "wandb.mode=auto", "eval.every=10")
    api.train(*overrides)
    directory = api.train(*overrides, "train.steps=30")
    [offline] = directory.glob("wandb/offline-run-*")
    for name in ("critic/q_target", "critic/q_target_variance", "critic/weight", "actor/mmd", "eval/return"):
        history = wandb_says("history", "--keys", name, offline)
        logged = [(row["step"], row[name]) for row in history["rows"] if name in row]
        assert logged == [(row["step"], row[name]) for row in metrics_of(directory) if name in row] != []
        assert (history["axes"][name], history["exit_code"]) == ("step", 0)


@pytest.mark.parametrize("fault", ["raise RuntimeError('no W&B today')", "import time; time.sleep(600)"])
def test_training_outlives_a_broken_wandb(fault, monkeypatch, caplog, tmp_path):
    Path("wandb.py").write_text(fault)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(tracking, "PATIENCE_SECONDS", 1)
    directory = api.train(
        *corridor("bc"), "wandb.mode=offline", "train.steps=700", "log.every=1"
    )  # More than a pipe holds
    assert [record.levelname for record in caplog.records if "W&B" in record.message] == ["WARNING"]
    assert (result_of(directory)["status"], len(metrics_of(directory))) == ("finished", 700)
