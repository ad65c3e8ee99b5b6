"""From Hydra's composed config to typed settings."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra._internal.utils import get_args_parser
from hydra.utils import get_class
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from pydantic import ValidationError

from offrl.errors import InputError
from offrl.run.directory import RunDirectory
from offrl.run.settings import RunSettings
from offrl.run.stored import with_classes

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").exists() else _PACKAGE.parent / "conf"
# Read by other keys, or by the command alone
FOR_COMPOSING = ("presets", "source", "reward_model", "dry_run", "report", "hydra")


def run_command(name: str, task: Callable[[DictConfig], None]) -> None:
    """Compose `conf/<name>.yaml` with the command line, and hand the result to `task`."""
    # Hydra 1.3 gives one flag a help text that is not a string, which Python 3.14's check refuses.
    argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    # Hydra takes overrides only in one unbroken row, so flags such as -m move behind them.
    overrides = get_args_parser().parse_intermixed_args().overrides
    sys.argv[1:] = sorted(sys.argv[1:], key=lambda word: word not in overrides)
    hydra.main(str(CONF), name, version_base="1.3")(task)()


def resolve(config: DictConfig) -> dict[str, Any]:
    """Plain values, with nothing left to look up."""
    try:
        values = {str(key): config[key] for key in config if key not in FOR_COMPOSING}
        return {
            key: OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
            if OmegaConf.is_config(value)
            else value
            for key, value in values.items()
        }
    except MissingMandatoryValue as error:
        raise InputError(f"Set {error.full_key}=...") from error
    except OmegaConfBaseException as error:
        raise InputError(str(error)) from error


def stored_settings(directory: RunDirectory) -> RunSettings:
    """The settings that a run was trained with."""
    if not directory.config.is_file():
        raise InputError(f"{directory.path} has no config.yaml.")
    return build(RunSettings, with_classes(yaml.safe_load(directory.config.read_bytes())))


def build[T](cls: type[T], values: dict[str, Any], prefix: str = "") -> T:
    """Check `values` against `cls`. A group with a `_target_` becomes an instance of that class."""
    fields = {
        key: build(get_class(value["_target_"]), value, f"{prefix}{key}.")
        if isinstance(value, dict) and "_target_" in value
        else value
        for key, value in values.items()
        if key != "_target_"
    }
    try:
        return cls(**fields)
    except ValidationError as error:
        raise InputError("\n".join(_explain(problem, prefix) for problem in error.errors())) from None


def _explain(problem: Any, prefix: str) -> str:
    key = prefix + ".".join(part for part in map(str, problem["loc"]) if part.isidentifier())
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    if problem["type"] == "unexpected_keyword_argument":
        return f"{key} is not a setting."
    if problem["type"] == "missing":
        return f"Set {key}=..."
    return f"{key}={problem['input']}: {problem['msg']}."
