import subprocess
import sys
from pathlib import Path

import pytest

from offrl.cli.compose import CONF
from offrl.errors import InputError
from tests.support import configure, run

DATA = ("env=hopper", "dataset=d4rl/medium")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("algo.bta=1", "bta"),
        ("+algo.bta=1", "algo.bta is not a setting"),
        ("+sed=1", "sed is not a setting"),
        ("algo=uwak", "uwak"),
        ("algo.uncertainty=closed", "algo.uncertainty=closed: Input should be 'closed_form'"),
        ("algo.dropout=1.5", "algo.dropout=1.5"),
        ("algo.mmd.sigma=-1", "algo.mmd.sigma=-1"),
        ("algo.actor_lr=nan", "algo.actor_lr=nan"),
        ("algo.hidden=[8,8,8]", "closed form needs two widths"),
        ("algo.dropout=0", "no variance to weight by"),
        ("algo.layer_norm=true", "closed form does not cover"),
        ("algo.constraint=cloning", "nothing would hold the actor"),
        ("algo.backup_steps=0", "algo.backup_steps=0"),
        ("train.steps=0", "train.steps=0"),
        ("eval.last=2", "eval.last=2"),
        ("wandb.mode=of", "wandb.mode=of"),
        ("dataset.version=v1", "comes as version v0 or v2"),
        ("dataset=file", "Set dataset.path"),
        ("env=door", "d4rl has no medium data for door. It has: human, cloned, expert"),
        ("env.id=Pendulum-v1", "needs env=gym"),
        ("dataset@unlabelled=[d4rl/random,d4rl/medium]", "a list would be merged"),
    ],
)
def test_a_mistake_is_named(override, message):
    with pytest.raises(InputError, match=message):
        configure(*DATA, override)


def test_a_mistake_is_reported_before_torch_is_imported_or_a_file_is_written():
    program = "import sys; sys.modules['torch'] = None; from offrl.cli.train import main; main()"
    done = subprocess.run([sys.executable, "-c", program, *DATA, "algo.tau=2"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: algo.tau=2: Input should be less than or equal to 1.\n")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("kind", ["random", "medium", "medium-replay", "medium-expert", "expert"])
@pytest.mark.parametrize(
    ("env", "rollout", "rates", "narrow_beta", "rho", "narrow_share"),
    [
        ("halfcheetah", (5, "actor"), (3e-4, 1e-4), 0.5, "all", 0.5),
        ("hopper", (5, "uniform"), (3e-4, 1e-4), 5, "model", 0.5),
        ("walker2d", (1, "actor"), (1e-4, 1e-5), 5, "all", 0.8),
    ],
)
def test_combos_published_settings(env, kind, rollout, rates, narrow_beta, rho, narrow_share):
    algo = configure("algo=combo", f"env={env}", f"dataset=d4rl/{kind}").algo
    assert ((algo.rollout.length, algo.rollout.actions), (algo.critic_lr, algo.actor_lr), algo.rho) == (
        rollout,
        rates,
        rho,
    )
    assert (algo.beta, algo.real_share) == (
        (0.5, 0.5) if kind in ("random", "medium-replay") else (narrow_beta, narrow_share)
    )


def test_presets_yield_to_the_command_line():
    assert configure(*DATA, "algo=combo", "algo.beta=2").algo.beta == 2
    kernels = [configure(*DATA, *more).algo.mmd.kernel for more in ([], ["env=halfcheetah"], ["algo=uwac_released"])]
    assert kernels == ["laplacian", "gaussian", "gaussian"]
    assert [configure(*DATA, *more).algo.warmup for more in ([], ["length=short"], ["train.steps=9"])] == [
        40_000,
        5000,
        40_000,
    ]
    assert configure("env=pen", "dataset=d4rl/human").dataset.version == "v1"


def test_a_directory_follows_from_what_shapes_learning_as_typed_values():
    same = [
        "algo.actor_lr=0.0001",
        "algo.mmd.sigma=20",
        "train.steps=5",
        "eval.every=1",
        "device=cpu",
        "wandb.project=x",
    ]
    other = ["algo.tau=0.1", "seed=1", "dataset.version=v0", "dataset.size=9", "precision=fp32", "env.simulator=v4"]
    assert configure(*DATA, *same).directory() == configure(*DATA).directory()
    assert len({configure(*DATA, change).directory() for change in [same[0], *other]}) == 7


def test_names_cannot_lead_out_of_the_runs_folder():
    directory = configure("dataset=minari/id", "dataset.id=../../x", "algo.name=../up").directory()
    assert len(directory.parts) == 5 and ".." not in directory.parts


JOBS = {
    "poster": 16,
    "medium_labels": 10,
    "uwac_ablations": 10,
    "uwac_door": 4,
    "uwac_mujoco": 45,
    "uwac_adroit": 36,
    "combo_d4rl": 36,
    "demo": 1,
    "multitask": 1,
}


@pytest.mark.parametrize("experiment", sorted(path.stem for path in (CONF / "experiment").iterdir()))
def test_every_experiment_composes_its_jobs(experiment):
    listed = run("train", f"experiment={experiment}", "seed=0", "dry_run=true").stdout
    assert len({line.split()[0] for line in listed.splitlines() if line.startswith("runs")}) == JOBS[experiment]
    assert not list(Path().iterdir())


def test_an_experiment_can_be_narrowed_shortened_and_run_on_generated_data():
    narrowed = ("experiment=poster", "row=uds", "env=hopper", "source=generated", "length=short", "dry_run=true")
    assert run("train", *narrowed).stdout.count("generated-hopper-expert/combo-uds") == 5
    assert run("train", *narrowed, "seeds=three").stdout.endswith("3 job(s)\n")
    job = configure(
        "experiment=poster", "row=uds", "env=hopper", "dataset=d4rl/expert", "dataset@unlabelled=d4rl/random"
    )
    assert (job.dataset.size, job.unlabelled.size, job.reward_strategy.lowest, job.train.steps) == (
        10_000,
        None,
        0,
        10**6,
    )


@pytest.mark.parametrize(
    ("arguments", "share"),
    [
        ("row=uds", 0.5),
        ("experiment=poster row=uds", 0.85),
        ("experiment=poster row=pessimistic presets.labelled_share=0.5", 0.5),
        ("experiment=poster row=combo_plus", 0),
    ],
)
def test_the_labelled_share_is_raised_only_for_the_strategies_of_the_poster(arguments, share):
    data = ("env=hopper", "dataset=d4rl/expert", "dataset@unlabelled=d4rl/random")
    assert configure(*arguments.split(), *data).reward_strategy.labelled_share == share


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*DATA, "hydra/launcher=slurm"), "would be ignored"),
        ((*DATA, "hydra/launcher=local"), "would be ignored"),
        (("experiment=poster", "algo=combo", "env=hopper", "seed=0"), "would share"),
        (("-m", *DATA, "train.steps=5,10"), "would share"),
        (("-m", *DATA, "algo.tau=0.1,7"), "Nothing was launched"),
        (("-m", *DATA, "algo=cql,bc", "algo.beta=1"), "algo.beta is not a setting"),
    ],
)
def test_a_sweep_that_would_go_wrong_is_refused(arguments, message):
    assert message in run("train", *arguments, ok=False).stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("experiment=combo_d4rl row=combo env=hopper seed=0 dataset.version=v0 algo.beta=1", "hopper-medium-v0/combo"),
        ("experiment=poster row=uds env=hopper seed=0 unlabelled.size=9 reward_strategy.lowest=1", "1 job(s)"),
        ("-m algo=combo,cql env=hopper dataset=d4rl/medium,d4rl/expert dataset.size=9 algo.beta=1", "4 job(s)"),
    ],
)
def test_the_keys_of_a_swept_group_can_be_set(arguments, expected):
    assert expected in run("train", *arguments.split(), "dry_run=true").stdout
