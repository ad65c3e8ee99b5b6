"""Reads a run from standard input, a JSON message on each line, and writes it to W&B."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path


def main() -> None:
    for number in (
        signal.SIGTERM,
        signal.SIGUSR2,
    ):  # A cluster signals every process. The run tells this one when to end.
        signal.signal(number, signal.SIG_IGN)
    import wandb
    from requests.utils import get_netrc_auth

    messages = map(json.loads, sys.stdin)
    init = next(messages)["init"]
    if init["mode"] == "auto":
        settings = wandb.setup().settings
        logged_in = settings.api_key or settings.identity_token_file or get_netrc_auth(settings.base_url)
        init["mode"] = os.environ.get("WANDB_MODE") or (settings.mode if logged_in else "offline")
    superseded = list(Path(init["dir"], "wandb").glob(f"offline-run-*-{init['id']}"))
    run = wandb.init(**init, resume="allow" if init["mode"] == "online" else None)
    run.define_metric("*", step_metric="step")
    for message in messages:
        if finish := message.get("finish"):
            run.summary.update(finish["summary"])
            run.finish(finish["exit_code"])
            for folder in superseded if run.offline else []:  # This one repeats all their rows.
                shutil.rmtree(folder)
            return
        if message["row"]["step"] >= run.step:  # A run resumed online has the earlier rows.
            run.log(message["row"], step=message["row"]["step"], commit=True)
    run.finish(1)


if __name__ == "__main__":
    main()
