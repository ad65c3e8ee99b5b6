"""One training run, from its settings to its finished directory."""

import dataclasses
import logging
import traceback
import uuid
from collections.abc import Callable

import torch
import yaml

from offrl.agent import Agent
from offrl.data.feed import Feed
from offrl.data.load import Data, load
from offrl.envs import simulator
from offrl.errors import InputError
from offrl.files import derive_seed, write_text
from offrl.learner import Learner
from offrl.run import result as results
from offrl.run.directory import Result, Row, RunDirectory, flatten
from offrl.run.evaluation import Scorer, heldout_errors
from offrl.run.export import save_policy
from offrl.run.loop import Loop
from offrl.run.settings import CHOOSE_STRATEGY, RunSettings
from offrl.run.tracking import Tracker
from offrl.runtime import Runtime
from offrl.schema import plain
from offrl.signals import Stopped

log = logging.getLogger(__name__)


def train(settings: RunSettings, bar: bool = True, record_refusal: bool = False) -> Result:
    """Start the run, resume it, extend it, or find it finished.

    Bad input leaves no result behind, unless `record_refusal` asks for one, as a sweep's report needs.
    """
    directory = RunDirectory(settings.directory())
    with directory.owned():
        earlier, result = directory.earlier_work(), results.unstarted(settings)
        try:
            runtime = Runtime.choose(settings.device, settings.precision, settings.compile, settings.threads)
            if earlier:
                _require_same(
                    directory,
                    earlier["settings"] | {"seed": earlier["seed"]},
                    result["settings"] | {"seed": settings.seed},
                )
            data = load_data(settings)
        except Exception as error:
            if not earlier and (record_refusal or not isinstance(error, InputError)):
                _record_failure(directory, result, error)
            raise
        if earlier and _is_done(directory, earlier, data, settings.train.steps):
            log.info("Skipping %s: it has finished already.", directory.path)
            return earlier
        task = data.task
        result |= {
            "env_id": task.spec and task.spec.id,
            "simulator": task.spec and simulator.to_json(task.spec),
            "reference": task.reference and dataclasses.asdict(task.reference),
            "data": data.summary,
            "updates_per_second": None,
            "wandb_id": earlier["wandb_id"] if earlier else uuid.uuid4().hex[:12],
            **runtime.describe(),
            **results.provenance(),
        }
        log.info(
            "%s. %s", results.describe_data(result), f"Simulator: {task.spec.id}" if task.spec else "No simulator."
        )
        _tracked(settings, data, runtime, directory, result | {"steps": earlier["steps"] if earlier else 0}, bar)
        return directory.read_result() or result


def load_data(settings: RunSettings) -> Data:
    strategy, algo = settings.reward_strategy, settings.algo
    data = load(settings.env, settings.datasets(), bool(strategy and strategy.reveals_rewards and algo.uses_rewards))
    if not data.labelled:
        if algo.uses_rewards or not data.unlabelled:
            raise InputError(
                f"{data.summary['source']} has no rewards to train on, and algo={algo.name} needs some. "
                "Name their column with dataset.columns.reward=..., or use algo=bc."
            )
        return dataclasses.replace(data, labelled=data.unlabelled, unlabelled=None)
    if data.unlabelled and not strategy:
        raise InputError(
            f"{data.summary['unlabelled']:,} rows of {data.summary['source']} have no reward. {CHOOSE_STRATEGY}."
        )
    if (
        strategy
        and strategy.reveals_rewards
        and algo.uses_rewards
        and data.unlabelled
        and data.unlabelled.reward is None
    ):
        raise InputError(
            f"reward_strategy={strategy.name} needs the true reward of every row, and some rows have none."
        )
    return data


def build_agent(settings: RunSettings, data: Data, runtime: Runtime) -> Agent:
    strategy = settings.reward_strategy
    feed = strategy.feed(data, runtime, settings.seed) if strategy else Feed(data.task, data.labelled)
    torch.manual_seed(derive_seed("agent", settings.seed))
    return settings.algo.build(feed, runtime, settings.seed)


def _require_same(directory: RunDirectory, old: Result, new: Result) -> None:
    old, new = flatten(old), flatten(new)
    if changed := [
        f"{key} was {old.get(key)}, now {new.get(key)}" for key in old | new if old.get(key) != new.get(key)
    ]:
        raise InputError(
            f"{directory.path} holds another run, and is left as it is: {'; '.join(changed[:8])}. "
            "Choose another run_dir."
        )


def _is_done(directory: RunDirectory, earlier: Result, data: Data, steps: int) -> bool:
    _require_same(
        directory,
        *({"data": {key: of[key] for key in ("hash", "revealed_hash")}} for of in (earlier["data"], data.summary)),
    )
    if earlier["steps"] > steps:
        raise InputError(
            f"{directory.path} has had {earlier['steps']:,} updates, more than train.steps={steps}. "
            "Choose another run_dir."
        )
    if earlier["status"] == "finished" and earlier["steps"] == steps:
        return True
    if not directory.checkpoint.exists():
        raise InputError(f"{directory.path} has lost its checkpoint, so it cannot go on. Choose another run_dir.")
    return False


def _tracked(
    settings: RunSettings, data: Data, runtime: Runtime, directory: RunDirectory, result: Result, bar: bool
) -> None:
    """Train, and see that result.json and W&B say how it ended."""
    directory.write_result(result)
    directory.traceback.unlink(missing_ok=True)
    config = plain(settings)
    write_text(directory.config, yaml.safe_dump(config, sort_keys=False))
    group = settings.group()
    name = f"{group.parts[1]} {settings.method()} seed {settings.seed}"
    tracker = Tracker(
        settings.wandb, directory.path, id=result["wandb_id"], name=name, group="/".join(group.parts), config=config
    )
    exit_code = 1
    try:
        _fit(settings, data, runtime, directory, result, lambda row: tracker.send(row=row), bar)
        exit_code = 0
    except Stopped as stop:
        exit_code = 128 + stop.number
        raise
    except Exception as error:
        _record_failure(directory, result, error)
        raise
    finally:
        tracker.close({key: result[key] for key in ("status", "steps", "env_id", "data", *results.SCORES)}, exit_code)


def _fit(
    settings: RunSettings,
    data: Data,
    runtime: Runtime,
    directory: RunDirectory,
    result: Result,
    send: Callable[[Row], None],
    bar: bool,
) -> None:
    agent, task = build_agent(settings, data, runtime), data.task
    learner = Learner(agent, runtime)
    loop = Loop(settings, learner, directory)
    if learner.step > settings.train.steps:
        raise InputError(f"{directory.checkpoint} has had {learner.step:,} updates, more than train.steps.")
    if learner.step:
        log.info("Resuming %s from update %d.", directory.path, learner.step)
    scorer = Scorer(task.spec, task.reference, settings.eval.episodes, settings.algo.discount) if task.spec else None

    def evaluate() -> Row:
        seed = derive_seed("eval", settings.seed, learner.step)
        with runtime.own_noise(seed):
            if scorer:
                return scorer(agent.policy(), seed)
            assert data.heldout
            return heldout_errors(agent, data.heldout)

    def record() -> None:
        result.update(
            results.scores(loop.history, settings.eval.last),
            steps=learner.step,
            updates_per_second=loop.updates_per_second,
        )
        directory.write_result(result)

    loop.run(evaluate, send, record, bar)
    from offrl.report.figures import draw_run

    save_policy(agent.policy(), directory.policy)
    draw_run(loop.history, f"{result['method']} on {result['data']['source']}", directory.curves)
    result["status"] = "finished"
    record()


def _record_failure(directory: RunDirectory, result: Result, error: Exception) -> None:
    result.update(status="failed", error=f"{type(error).__name__}: {error}")
    directory.write_result(result)
    write_text(directory.traceback, "".join(traceback.format_exception(error)))
