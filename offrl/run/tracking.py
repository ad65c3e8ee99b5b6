"""Sending a run to W&B from a process of its own, so that W&B can fail or hang and training goes on."""

import json
import logging
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from offrl.run.settings import WandbSettings
from offrl.schema import plain

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 60


class Tracker:
    """Takes every row of the run from its first step, also on a resume. wandb_writer.py is the other end."""

    def __init__(self, settings: WandbSettings, directory: Path, **details: Any) -> None:
        self.process, self.warned = None, False
        self.log_path = directory / "wandb" / "writer.log"
        if settings.mode == "disabled":
            return
        self.log_path.parent.mkdir(exist_ok=True)
        with self.log_path.open("w") as output:
            command = [sys.executable, "-P", str(Path(__file__).with_name("wandb_writer.py"))]
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, stderr=output, bufsize=0, start_new_session=True
            )
        self.sender = ThreadPoolExecutor(1)
        chosen = {name: value for name, value in plain(settings).items() if value}
        self.send(init=details | chosen | {"dir": str(directory)})

    def send(self, **message: Any) -> None:
        if self.process and self.process.poll() is not None:
            self._warn("failed")
        elif self.process and self.process.stdin:
            self.sender.submit(self.process.stdin.write, (json.dumps(message) + "\n").encode())

    def close(self, summary: dict[str, Any], exit_code: int) -> None:
        if not self.process:
            return
        self.send(finish={"summary": summary, "exit_code": exit_code})
        try:
            if self.process.wait(PATIENCE_SECONDS):
                self._warn("failed")
        except subprocess.TimeoutExpired:
            self._warn("did not answer")
        finally:
            if self.process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(self.process.pid, signal.SIGKILL)
            self.sender.shutdown(cancel_futures=True)

    def _warn(self, problem: str) -> None:
        if not self.warned:
            log.warning("Warning: W&B %s. The local results are whole. See %s", problem, self.log_path)
        self.warned = True
