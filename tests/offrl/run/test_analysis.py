import json
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from offrl import api
from offrl.cli.compose import stored_settings
from offrl.errors import InputError
from offrl.run.directory import RunDirectory
from offrl.run.rescore import rescore
from offrl.run.settings import Episodes, RescoreSettings
from offrl.schema import plain
from offrl.uncertainty import auc
from tests.support import QUICK, corridor, metrics_of, run, small, write
from tests.toys import corridor_rows

VALUES = st.lists(st.integers(0, 5), min_size=1, max_size=9).map(np.array)


def analysed(directory):
    return rescore(RescoreSettings(directory, Episodes(1), 0, video=False, uncertainty=True), stored_settings)


@given(VALUES, VALUES)
def test_the_auc_is_the_share_of_pairs_in_order(low, high):
    assert auc(low, high) == pytest.approx((np.sign(high[:, None] - low) + 1).mean() / 2)


@pytest.mark.parametrize("algo", ["uwac", "bear", "combo", "cql"])
def test_any_run_with_critics_can_be_analysed(algo):
    directory = api.train(*corridor(algo))
    scores = analysed(directory)
    assert scores["uncertainty_rows"] == "training" and (directory / "uncertainty.png").exists()
    assert scores["eval/uncertainty_auc"] == pytest.approx(metrics_of(directory)[-1]["eval/uncertainty_auc"], abs=0.1)


def test_the_command_finds_unseen_actions_on_held_out_rows():
    file = ("env=none", "env.action_low=-1", "env.action_high=1", *write("log.npz", **corridor_rows(actions=(0.9, 1))))
    directory = api.train(*file, *small("uwac_plus"), *QUICK, "train.steps=300")
    assert "held-out" in run("evaluate", f"run_dir={directory}", "uncertainty=true").stdout
    assert json.loads((directory / "evaluation.json").read_text())["eval/uncertainty_auc"] > 0.85


def test_cloning_has_no_uncertainty():
    with pytest.raises(InputError, match="no critics"):
        analysed(api.train(*corridor("bc")))


@pytest.mark.parametrize(
    "choice",
    [
        "algo=bc env=door dataset=d4rl/human",
        "algo=uwac_plus env=door dataset=minari/human",
        "algo=cql dataset=minari/id dataset.id=a/b-v0",
        "row=combo_plus env=hopper dataset=generated/expert dataset@unlabelled=file unlabelled.path=u.csv",
    ],
)
def test_stored_settings_read_back_as_they_were(choice):
    settings, directory = api.configure(*choice.split()), RunDirectory(Path())
    directory.config.write_text(yaml.safe_dump(plain(settings)))
    assert stored_settings(directory) == settings


def test_the_heat_maps_show_more_uncertainty_where_rows_were_removed():
    run("heat_maps", "--rows=15000", "--out=maps", *small("uwac_plus"), *QUICK, "train.steps=300", "eval.episodes=1")
    findings = json.loads(Path("maps/uwac_plus.json").read_text())
    assert Path("maps/uwac_plus.png").exists() and min(half["median_ratio"] for half in findings.values()) > 1.5


def test_a_head_start_counts_only_the_steps_that_the_policy_plays():
    task = ("env=hopper", "dataset=generated/expert", "dataset.size=1000", "env.time_limit=60")
    directory = api.train(*task, *small("bc"), *QUICK)
    printed = run("head_start", str(directory), "--steps", "0", "59").stdout
    (alone, early), (helped, late) = np.array(re.findall(r"(\d+) more steps, return (\S+)", printed), float)
    assert alone > 1 and helped == 1 and late > early / alone  # By then the expert has gathered speed.
