"""Training and loading a policy from Python."""

from pathlib import Path

from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from torch import nn

from offrl.cli.compose import CONF
from offrl.cli.job import run_settings
from offrl.errors import InputError
from offrl.run import export
from offrl.run import train as training
from offrl.run.directory import RunDirectory
from offrl.run.settings import RunSettings


def configure(*overrides: str) -> RunSettings:
    """The checked settings of one run. The overrides are those of the command line."""
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            config = compose("train", list(overrides))
    except HydraException as error:
        raise InputError(str(error)) from error
    return run_settings(config, overrides)


def train(*overrides: str) -> Path:
    """Start, resume or find the run, and return its directory."""
    settings = configure(*overrides)
    training.train(settings)
    return settings.directory()


def load_policy(run_dir: str | Path) -> nn.Module:
    """Maps a float32 tensor of raw observations (n, obs) to actions (n, act) in the simulator's units."""
    return export.load_policy(RunDirectory(Path(run_dir)).policy)
