import json
import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from offrl import api
from offrl.cli.workers import MPS, MPS_PIPES, sharing_gpus, take_slot
from tests.support import QUICK, ROOT, assert_identical, command, corridor, result_of, run, state_of, wandb_says
from tests.toys import corridor_rows


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)


def test_the_first_command_on_the_real_door_data(shared):
    shutil.copytree(shared / "minari", os.environ["MINARI_DATASETS_PATH"], copy_function=shutil.copyfile)
    short = ("train.steps=4", "eval.episodes=1", "compile=false", "run_dir=run")
    output = run("train", "algo=uwac", "env=door", "dataset=minari/human", *short).stdout
    assert "25 episodes, 6,729 transitions, return 802.8" in output
    assert all(name in output and Path("run", name).exists() for name in ("curves.png", "policy.pt2", "metrics.csv"))
    result = result_of("run")
    assert (result["env_id"], result["success_rate"]) == ("AdroitHandDoor-v1", 0)
    assert result["normalized_score"] == pytest.approx(100 * (result["return_mean"] + 45.807) / 2986.385, abs=1e-3)
    [logged] = wandb_says("history", "--keys", "eval/normalized_score", *Path("run").glob("wandb/offline-run-*"))[
        "rows"
    ]
    assert logged["eval/normalized_score"] == result["normalized_score"]


def test_kills_and_signals_lose_at_most_an_interval_and_change_nothing():
    overrides = (*corridor("combo"), "train.steps=400", "checkpoint.every=10", "log.every=1", "eval.every=50")
    metrics, rng, reached = Path("run/metrics.csv"), random.Random(0), 0

    def logged():
        return metrics.read_text().count("\n") - 1 if metrics.exists() else 0

    for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
        process = subprocess.Popen(command("train", *overrides, "run_dir=run"))
        target = reached + rng.randrange(15, 40)
        wait_for(lambda target=target: logged() >= target, process)
        process.send_signal(number)
        assert process.wait() == (-number if number == signal.SIGKILL else 128 + number)
        reached = logged()
        assert reached - state_of("run")["step"] <= (10 if number == signal.SIGKILL else 0)
        assert result_of("run")["status"] == "interrupted"
    assert_identical(api.train(*overrides, "run_dir=run"), api.train(*overrides, "run_dir=whole"))


@pytest.mark.parametrize("send", [lambda pid: os.killpg(pid, signal.SIGINT), lambda pid: os.kill(pid, signal.SIGTERM)])
def test_a_stopped_parallel_sweep_saves_its_running_jobs_and_starts_no_more(send):
    sweep = ("-m", *corridor("bc"), "train.steps=9999999", "checkpoint.every=9999999", "log.every=100", "seed=0,1,2")
    process = subprocess.Popen(
        command("train", *sweep, "hydra/launcher=local", "hydra.launcher.n_jobs=2"), process_group=0
    )
    wait_for(
        lambda: sum("actor" in path.read_text() for path in Path("runs").glob("*/*/*/*/metrics.csv")) == 2, process
    )
    send(process.pid)
    assert process.wait(120) > 128
    runs = sorted(Path("runs").glob("*/*/*/seed*"))
    assert [result_of(path)["steps"] >= 100 for path in runs] == [True, True, False]
    assert all(state_of(path)["step"] == result_of(path)["steps"] for path in runs[:2])


FAILING_SEED = """
from offrl.run import train

build_agent = train.build_agent
train.build_agent = lambda settings, *rest: 1 / 0 if settings.seed == 1 else build_agent(settings, *rest)
"""


@pytest.mark.parametrize("launcher", ["basic", "local"])
def test_a_failed_job_stops_no_other_and_the_same_sweep_finishes_it(launcher, monkeypatch, tmp_path):
    Path("faulty.py").write_text(FAILING_SEED + "import tests.toys")
    monkeypatch.setenv("PYTHONPATH", f"{ROOT}:{tmp_path}")
    # The simulator's module is imported in every job, which lets it plant the fault there.
    overrides = (*corridor("bc"), "env.id=faulty:Corridor-v0", "wandb.mode=offline")
    sweep = ("-m", *overrides, "seed=0,1,2", f"hydra/launcher={launcher}")
    log = run("train", *sweep, ok=False).stderr
    runs = sorted(Path("runs").glob("*/*/*/seed*"))
    assert [result_of(path)["status"] for path in runs] == ["finished", "failed", "finished"]
    assert "1 of 3 jobs failed" in log and "ZeroDivisionError" in (runs[1] / "traceback.txt").read_text()
    assert launcher == "local" or log.index("ZeroDivisionError") < log.index("bc seed 2")
    tracked = [wandb_says("summary", *path.glob("wandb/offline-run-*")) for path in runs]
    assert [summary["exit_code"] for summary in tracked] == [0, 1, 0]

    Path("faulty.py").write_text("import tests.toys")
    assert run("train", *sweep).stderr.count("Skipping") == 2
    assert_identical(runs[1], api.train(*corridor("bc"), "seed=1", "run_dir=alone"))


def test_queued_jobs_run_the_settings_that_they_were_submitted_with():
    Path("mine/algo").mkdir(parents=True)
    settings = Path("mine/algo/edited.yaml")
    settings.write_text("defaults: [bc, _self_]\nactor_lr: 0.125")
    process = subprocess.Popen(command("train", "--config-dir=mine", "-m", *corridor("bc"), "algo=edited", "seed=0,1"))
    wait_for(lambda: len(list(Path("runs").glob("*/*/*/*/result.json"))) == 2, process)
    settings.write_text("defaults: [bc, _self_]\nactor_lr: 0.5")
    assert process.wait() == 0
    assert [result_of(path)["settings"]["algo"]["actor_lr"] for path in Path("runs").glob("*/*/*/seed*")] == [0.125] * 2


def test_workers_take_different_slots(tmp_path):
    program = f"from offrl.cli.workers import Path, take_slot; print(take_slot(Path({str(tmp_path)!r}))[0])"
    assert (take_slot(tmp_path)[0], subprocess.check_output([sys.executable, "-c", program])) == (0, b"1\n")


def test_a_run_can_be_scored_again_and_filmed(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    directory = api.train(
        "algo=bc", "env=lunar_lander", "dataset=generated/random", "dataset.size=200", "env.time_limit=30", *QUICK
    )
    before = result_of(directory)
    assert "return" in run("evaluate", f"run_dir={directory}", "eval.episodes=7", "video=true").stdout
    scores = json.loads((directory / "evaluation.json").read_text())
    assert (scores["episodes"], scores["eval/length"], result_of(directory)) == (7, 30, before)
    assert b"ftyp" in (directory / "video.mp4").read_bytes()[:12]
    assert "no finished run" in run("evaluate", "run_dir=nowhere", ok=False).stderr


SHORT = (
    *("train.steps=2", "eval.episodes=1", "compile=false", "wandb.mode=disabled", "algo.batch_size=16"),
    *("reward_model.max_updates=2", "dataset.size=300"),
)


def readme_commands():
    text = (ROOT / "README.md").read_text().replace("\\\n", "")
    return [shlex.split(line, comments=True) for line in re.findall(r"^python scripts/(.*)", text, re.MULTILINE)]


@pytest.mark.parametrize("words", [words for words in readme_commands() if words[0] == "train.py"], ids=" ".join)
def test_the_readmes_training_commands_run_in_short_form(words):
    """A command that would download data, or submit to a cluster, lists its jobs instead."""
    text, rows = " ".join(words), corridor_rows(50)
    lines = (
        f"{x[0]},{a[0]},{r if i % 2 else ''},0,{int(i % 10 == 9)}"
        for i, (x, a, r) in enumerate(zip(*list(rows.values())[:3], strict=True))
    )
    Path("plant_log.csv").write_text("\n".join(["obs_0,action_0,reward,terminated,truncated", *lines]))
    extra = list(SHORT)
    if "unlabelled=" in text:
        extra += ["unlabelled.size=300", "algo.dynamics.max_updates=2", "algo.rollout.starts=50"]
    if dry := bool(re.search("d4rl/|minari/|slurm|experiment=poster", text)):
        extra += ["dry_run=true", "seed=0"]
    output = run("train", *words[1:], *extra).stdout
    assert "runs/" in output and (dry or "Finished" in output)


def test_the_readmes_other_commands_run_in_short_form():
    directory = api.train(*corridor("bc"))
    short = {
        "report.py": [],
        "evaluate.py": [f"run_dir={directory}", "eval.episodes=2", "video=false"],
        "collect.py": ["steps=2", "sac.random_steps=64", "sac.memory=100", "rows=200", "episodes=1", "compile=false"],
    }
    commands = [words for words in readme_commands() if words[0] != "train.py"]
    assert {words[0] for words in commands} == set(short)
    for script, *arguments in commands:
        run(script.removesuffix(".py"), *arguments, *short[script])


def test_commands_finish_their_work_when_the_reader_of_their_output_has_gone():
    def unread(*arguments):
        with subprocess.Popen(command(*arguments), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.close()
            errors = process.stderr.read().decode()
        assert process.returncode == 0 and "BrokenPipeError" not in errors, errors

    sweep = ("train", "-m", *corridor("bc"), "seed=0,1")
    unread(*sweep, "dry_run=true")
    unread(*sweep)
    unread("report", "runs")
    assert "(n=2)" in Path("runs/report/table.txt").read_text()
    unread("evaluate", f"run_dir={next(Path('runs').rglob('result.json')).parent}")


def test_a_sweep_finishes_when_the_reader_of_its_progress_has_gone_too():
    sweep = command("train", "-m", *corridor("bc"), "seed=0,1")
    with subprocess.Popen(sweep, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 0
    assert len(list(Path("runs").rglob("result.json"))) == 2


def test_the_wheel_works_from_an_empty_folder(tmp_path, monkeypatch):
    """Its dependencies come from this environment. `-S` keeps the checkout's editable install out of sight."""
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist"], cwd=ROOT, check=True
    )
    [wheel] = Path("dist").iterdir()
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--target", "site", wheel], check=True
    )
    libraries = Path(pytest.__file__).parents[1]
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path / 'site'}:{libraries}")
    Path("empty").mkdir()

    def installed(*arguments):
        return subprocess.check_output([sys.executable, "-S", *arguments], cwd="empty", text=True)

    assert installed("-c", "from offrl.cli.compose import CONF; print(CONF)").strip() == str(
        tmp_path / "site/offrl/conf"
    )
    installed("../site/bin/offrl-train", "-m", "experiment=demo", "seed=0,1", *SHORT)
    assert re.search(r"generated/walker2d-expert .* \(n=2\)", installed("../site/bin/offrl-report", "runs"))


def test_packed_runs_get_a_sharing_service_of_their_own_that_ends_with_them(monkeypatch, tmp_path):
    Path(MPS).write_text('#!/bin/sh\necho "${1:-$(cat)} $CUDA_MPS_PIPE_DIRECTORY" >> calls\n')
    Path(MPS).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv(MPS_PIPES, raising=False)
    with pytest.raises(KeyError), sharing_gpus():
        raise KeyError(pipes := os.environ[MPS_PIPES])
    assert Path("calls").read_text() == f"-d {pipes}\nquit {pipes}\n" and MPS_PIPES not in os.environ


def test_a_sweep_can_end_with_its_report():
    assert "(n=2)" in run("train", *corridor("bc"), "-m", "seed=0,1", "report=true").stdout
    assert list(Path("runs/report").glob("*.png"))


@pytest.mark.parametrize("name", ["train", "evaluate", "collect"])
def test_help_gives_examples_that_compose_with_a_flag_among_them(name):
    examples = [line for line in run(name, "--help").stdout.splitlines() if line.startswith(f"  offrl-{name} ")]
    assert "seed: 7" in run(name, *examples[1].split()[1:], "--cfg", "job", "seed=7").stdout
