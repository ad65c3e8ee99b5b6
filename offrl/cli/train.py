"""Train one run, or a sweep of them."""

import re
import sys

from offrl.cli.compose import run_command
from offrl.cli.job import run_job

MAY_SWEEP = re.compile(r"-m$|--multirun$|(experiment|seeds)=")
KEY_IN_GROUP = re.compile(r"(algo|dataset|unlabelled\d?|reward_strategy)\.[\w.]+=")


def main() -> None:
    # Hydra first composes a sweep without its swept groups, and would refuse the keys that only they bring. So those
    # keys are forced in, and each job's typed settings refuse the ones that it does not have.
    if any(map(MAY_SWEEP.match, sys.argv[1:])):
        sys.argv[1:] = [f"++{word}" if KEY_IN_GROUP.match(word) else word for word in sys.argv[1:]]
    run_command("train", run_job)
