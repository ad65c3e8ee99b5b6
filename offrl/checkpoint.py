"""Saving and loading state: atomically, and without running pickled code."""

import pickle
from pathlib import Path
from typing import Any

import torch

from offrl.errors import InputError
from offrl.files import atomic

FORMAT = 1


def save(path: Path, state: dict[str, Any]) -> None:
    with atomic(path) as draft, draft.open("wb") as file:
        torch.save({"format": FORMAT, **state}, file)


def load(path: Path) -> dict[str, Any]:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, OSError, EOFError, pickle.UnpicklingError) as error:
        raise InputError(f"{path} is damaged or is not a checkpoint. Move it away to start again.") from error
    if state["format"] > FORMAT:
        raise InputError(f"{path} has format {state['format']}, from a later release. Upgrade offrl to read it.")
    return state
