import csv
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offrl.report.runs import _label
from offrl.report.scores import interquartile_mean
from offrl.report.write import report
from offrl.run import result as results
from offrl.run.directory import RunDirectory
from tests.support import configure

MEDIUM = ("env=hopper", "dataset=d4rl/medium")


def fake_run(*overrides, seed=0, curve=(10,), status="finished", data="a" * 64, borrowed=False):
    settings = configure(*overrides)
    directory = RunDirectory(Path("runs", f"run{len(list(Path().glob('runs/run*')))}"))
    directory.path.mkdir(parents=True)
    history = [
        {"step": i + 1, "eval/normalized_score": x, "eval/return": x, "critic/q_target": 1} for i, x in enumerate(curve)
    ]
    directory.write_metrics(history)
    read = (
        {"data": {"hash": data, "revealed_hash": None}, "env_id": "Sim-v0", "reference": {"borrowed": borrowed}}
        if data
        else {}
    )
    directory.write_result(
        results.unstarted(settings) | results.scores(history, 0.1) | read | {"status": status, "seed": seed}
    )
    return directory


def cells():
    text = report(Path("runs"), Path("out"))
    with Path("out/table.csv").open() as file:
        return text, list(csv.DictReader(file))


def test_a_cell_averages_final_scores_and_counts_what_is_missing():
    for seed, curve in enumerate([(90, 10), (0, 20), (0, 30)]):
        fake_run(*MEDIUM, seed=seed, curve=curve)
    fake_run(*MEDIUM, seed=3, curve=(99,), status="failed", data=None)
    shutil.copytree("runs/run0", "runs/copy")
    text, [cell] = cells()
    assert [cell[key] for key in ("mean", "deviation", "n", "planned")] == ["20.0", "10.0", "3", "4"]
    assert "20.0 ± 10.0 (3 of 4), published 50.9 [1]" in text and "4 finished, 1 failed" in text
    assert "QDQ (NeurIPS 2024), Table 1, on D4RL (version v2)" in text and "own tables are not among" in text
    assert len(list(Path("out").glob("*.png"))) == 1


@pytest.mark.parametrize(
    "change", ["algo.tau=0.5", "dataset.size=99", "train.steps=5", "eval.last=0.5", "precision=fp32", None]
)
def test_other_settings_or_data_never_share_a_cell(change):
    fake_run(*MEDIUM)
    fake_run(*MEDIUM, *filter(None, [change]), seed=1, data="a" * 64 if change else "b" * 64)
    text, table = cells()
    assert [cell["n"] for cell in table] == ["1", "1"] and (change or "data=bbbbbbbb").removeprefix("algo.") in text


def test_an_ablation_names_only_what_each_column_changes():
    for change in ("seed=0", "algo.tau=0.5", "algo.dropout=0.2", "algo.warmup=7"):
        fake_run(*MEDIUM, change)
    assert [cell["method"] for cell in cells()[1]] == ["uwac", "uwac dropout=0.2", "uwac tau=0.5", "uwac warmup=7"]


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3), min_size=1))
def test_runs_share_a_label_only_if_they_share_every_fact(values):
    labels = _label(["uwac"] * len(values), [dict(zip("abc", row, strict=True)) for row in values])
    assert len(set(labels)) == len(set(values)) == len(set(zip(labels, values, strict=True)))


def test_presets_by_task_share_a_column_with_an_interquartile_mean():
    for env, scores in (("hopper", (0, 10)), ("walker2d", (20, 1000))):
        for seed, score in enumerate(scores):
            fake_run(
                "algo=combo",
                f"env={env}",
                "dataset=generated/medium",
                seed=seed,
                curve=[score],
                borrowed=env == "hopper",
            )
    text, table = cells()
    assert {cell["method"] for cell in table} == {"combo"} and "Interquartile mean of 2 tasks  15.0 [" in text
    assert "generated/hopper-medium*" in text and "is not D4RL's" in text


def test_there_is_no_interquartile_mean_where_no_method_has_every_task():
    fake_run(*MEDIUM, "algo=bc")
    fake_run("env=walker2d", "dataset=d4rl/medium", "algo=cql")
    assert "nterquartile" not in cells()[0]


@given(st.lists(st.lists(st.integers(0, 100), min_size=1, max_size=5), min_size=1, max_size=4))
def test_the_interval_lies_within_the_scores_and_closes_when_seeds_agree(tasks):
    mean, low, high = interquartile_mean(tasks)
    assert min(map(min, tasks)) - 1e-9 <= min(low, mean) and max(high, mean) <= max(map(max, tasks)) + 1e-9
    assert len({round(x, 9) for x in interquartile_mean([scores[:1] * 3 for scores in tasks])}) == 1


@given(st.lists(st.lists(st.integers(0, 100), min_size=4, max_size=4), min_size=2, max_size=5), st.sampled_from([1, 2]))
def test_a_task_with_fewer_seeds_keeps_its_weight(tasks, seeds):
    few, *others = tasks[0][:seeds], *tasks[1:]
    middle = sorted(sum(others, few * (4 // seeds)))[len(tasks) : -len(tasks)]
    assert interquartile_mean([few, *others])[0] == pytest.approx(sum(middle) / len(middle), abs=1e-9)


def test_a_task_with_one_seed_keeps_its_weight_and_gives_no_interval():
    for seed, score in enumerate((80, 90, 100)):
        fake_run(*MEDIUM, seed=seed, curve=[score])
    fake_run("env=walker2d", "dataset=d4rl/medium", curve=[0])
    assert "Interquartile mean of 2 tasks  42.5\n" in cells()[0]


def test_every_status_is_shown():
    fake_run(*MEDIUM, status="interrupted")
    fake_run(*MEDIUM, seed=1, status="interrupted", data=None)
    fake_run(*MEDIUM, seed=2).result.write_text("{")
    with fake_run(*MEDIUM, seed=3, status="interrupted").owned():
        assert "1 interrupted, 1 waiting, 1 unreadable, 1 running" in cells()[0]


def test_names_stay_text():
    fake_run("env=none", "dataset=file", "dataset.path='50%_a&b|<i>#$x$^~{.csv'", "algo.name='=1+1'")
    assert cells()[1][0]["method"] == "'=1+1"
    assert r"50%\_a\&b\|\<i\>" in Path("out/table.md").read_text()
    latex = Path("out/table.tex").read_text()
    assert r"50\%\_a\&b" in latex
    if shutil.which("pdflatex"):
        Path("paper.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{latex}\end{{document}}")
        subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, stdin=subprocess.DEVNULL)
