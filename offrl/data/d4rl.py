"""Finding D4RL's files, and downloading those that are missing."""

import os
from pathlib import Path

from offrl.data.settings import D4RLDataset
from offrl.envs.settings import ADROIT
from offrl.errors import InputError
from offrl.files import made_once

CONNECT_AND_READ_SECONDS = (5, 60)


def remote_path(env: str, kind: str, version: str) -> str:
    if env in ADROIT and version == "v1":
        return f"hand_dapg_v1/{env}-{kind}-v1.hdf5"
    if env in ADROIT:
        name = {"human": "v0_demos_clipped", "cloned": "demos-v0-bc-combined", "expert": "v0_expert_clipped"}[kind]
        return f"hand_dapg/{env}-{name}.hdf5"
    if version == "v2":
        return f"gym_mujoco_v2/{env}_{kind.replace('-', '_')}-v2.hdf5"
    if kind == "medium-replay":
        return f"gym_mujoco/{env.removesuffix('2d')}_mixed.hdf5"
    return f"gym_mujoco/{env}_{kind.replace('-', '_')}.hdf5"


def fetch(settings: D4RLDataset, env: str) -> Path:
    remote = remote_path(env, settings.kind, settings.version)
    url = f"{settings.url.rstrip('/')}/{remote}"
    path = Path(os.environ.get("D4RL_DATASET_DIR") or "~/.d4rl/datasets").expanduser() / Path(remote).name
    try:
        return made_once(path, lambda draft: _download(url, draft))
    except OSError as error:
        raise InputError(
            f"Could not download {url}\nPut that file at {path}, or set D4RL_DATASET_DIR to its folder.\nCause: {error}"
        ) from error


def _download(url: str, path: Path) -> None:
    import h5py
    import pooch

    pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 20, timeout=CONNECT_AND_READ_SECONDS)(url, str(path), None)
    h5py.File(
        path, "r", locking=False
    ).close()  # HDF5 records its length, so this refuses a cut-off file or an error page.
