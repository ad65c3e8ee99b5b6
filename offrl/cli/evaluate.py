"""Score a finished run again, and on request record a video or test its uncertainty."""

import os
import sys

from omegaconf import DictConfig

from offrl.cli.compose import build, resolve, run_command, stored_settings
from offrl.cli.exits import plain_exits
from offrl.console import say
from offrl.run.settings import RescoreSettings


def main() -> None:
    run_command("evaluate", _evaluate)


def _evaluate(config: DictConfig) -> None:
    with plain_exits():
        settings = build(RescoreSettings, resolve(config))
        if settings.video and sys.platform == "linux" and not os.environ.get("DISPLAY"):
            os.environ.setdefault("MUJOCO_GL", "egl")  # MuJoCo reads this as it is imported.
        from offrl.run.rescore import rescore

        for name, value in rescore(settings, stored_settings).items():
            say(f"{name.removeprefix('eval/'):<20}{value:.6g}" if isinstance(value, float) else f"{name:<20}{value}")
