"""One training run, from its settings to its finished directory."""

import dataclasses
import logging
import traceback
import uuid
from collections.abc import Callable

import yaml

from offrl.data.load import Data
from offrl.envs import simulator
from offrl.errors import InputError
from offrl.files import derive_seed, write_text
from offrl.learner import Learner
from offrl.run import result as results
from offrl.run.directory import Result, Row, RunDirectory, flatten
from offrl.run.evaluation import Evaluator
from offrl.run.export import save_policy
from offrl.run.loop import Loop
from offrl.run.settings import RunSettings
from offrl.run.setup import build_agent, load_data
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
        run, earlier = Run(settings, directory), directory.earlier_work()
        try:
            runtime = Runtime.choose(settings.device, settings.precision, settings.compile, settings.threads)
            data = load_data(settings)
        except Exception as error:
            if not earlier and (record_refusal or not isinstance(error, InputError)):
                run.fail(error)
            raise
        run.describe(data, runtime)
        if earlier:
            run.take_over(earlier)
            if earlier["status"] == "finished" and earlier["steps"] == settings.train.steps:
                log.info("Skipping %s: it has finished already.", directory.path)
                return earlier
            if not directory.checkpoint.exists():
                raise run.refusal("has lost its checkpoint")
        run.train(data, runtime, bar)
        return run.result


class Run:
    """Sees that result.json and W&B say what the run is, how far it has come, and how it ended."""

    def __init__(self, settings: RunSettings, directory: RunDirectory) -> None:
        self.settings, self.directory, self.result = settings, directory, results.unstarted(settings)

    def describe(self, data: Data, runtime: Runtime) -> None:
        task = data.task
        self.result |= {
            "env_id": task.spec and task.spec.id,
            "simulator": task.spec and simulator.to_json(task.spec),
            "reference": task.reference and dataclasses.asdict(task.reference),
            "data": data.summary,
            "wandb_id": uuid.uuid4().hex[:12],
            **runtime.describe(),
            **results.provenance(),
        }

    def take_over(self, earlier: Result) -> None:
        """Go on from the work in the directory, if it is this very run's."""
        old, new = (
            flatten(
                of["settings"]
                | {"seed": of["seed"], "data": {key: of["data"][key] for key in ("hash", "revealed_hash")}}
            )
            for of in (earlier, self.result)
        )
        if changed := [
            f"{key} was {old.get(key)}, now {new.get(key)}" for key in old | new if old.get(key) != new.get(key)
        ]:
            raise self.refusal(f"holds another run ({'; '.join(changed[:8])})")
        self._require_room(earlier["steps"])
        self.result |= {key: earlier[key] for key in ("steps", "wandb_id")}

    def refusal(self, problem: str) -> InputError:
        return InputError(f"{self.directory.path} {problem}. It is left as it is: choose another run_dir.")

    def fail(self, error: Exception) -> None:
        self.result.update(status="failed", error=f"{type(error).__name__}: {error}")
        self.directory.write_result(self.result)
        write_text(self.directory.traceback, "".join(traceback.format_exception(error)))

    def train(self, data: Data, runtime: Runtime, bar: bool) -> None:
        settings, directory, result = self.settings, self.directory, self.result
        log.info("%s. Simulator: %s", results.describe_data(result), result["env_id"] or "none")
        directory.write_result(result)
        directory.traceback.unlink(missing_ok=True)
        write_text(directory.config, yaml.safe_dump(config := plain(settings), sort_keys=False))
        name, group = f"{data.summary['source']} {settings.method()} seed {settings.seed}", settings.group().as_posix()
        tracker = Tracker(
            settings.wandb, directory.path, id=result["wandb_id"], name=name, group=group[-128:], config=config
        )
        exit_code = 1
        try:
            self._fit(data, runtime, tracker, bar)
            exit_code = 0
        except Stopped as stop:
            exit_code = 128 + stop.number
            raise
        except Exception as error:
            self.fail(error)
            raise
        finally:
            tracker.close(
                {key: result[key] for key in ("status", "steps", "env_id", "data", *results.SCORES)}, exit_code
            )

    def _fit(self, data: Data, runtime: Runtime, tracker: Tracker, bar: bool) -> None:
        settings, directory, result = self.settings, self.directory, self.result
        agent = build_agent(settings, data, runtime)
        learner, evaluator = Learner(agent, runtime), Evaluator(agent, data, settings, runtime)

        def evaluate() -> Callable[[], Row]:
            return evaluator.begin(derive_seed("eval", settings.seed, learner.step))

        def record(step: int) -> None:
            result.update(results.scores(loop.history, settings.eval.last), steps=step)
            result.update(updates_per_second=loop.updates_per_second, seconds=loop.seconds)
            directory.write_result(result)

        loop = Loop(settings, learner, directory, evaluate, lambda row: tracker.send(row=row))
        self._require_room(learner.step)
        if learner.step:
            log.info("Resuming %s from update %d.", directory.path, learner.step)
        loop.run(record, bar)
        from offrl.report.figures import draw_run  # Not before: matplotlib would delay the first update.

        save_policy(agent.policy(), directory.policy)
        draw_run(loop.history, f"{result['method']} on {data.summary['source']}", directory.curves)
        result["status"] = "finished"
        record(learner.step)

    def _require_room(self, done: int) -> None:
        if done > (steps := self.settings.train.steps):
            raise self.refusal(f"has had {done:,} updates, more than train.steps={steps}")
