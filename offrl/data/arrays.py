"""Reading HDF5 and NPZ files of flat arrays. Nothing is unpickled."""

import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import h5py
import numpy as np

from offrl.data.names import locate
from offrl.data.raw import Raw, require_memory
from offrl.data.settings import ColumnNames
from offrl.errors import InputError


def read_hdf5(path: Path, given: ColumnNames | None, key: str) -> Raw:
    try:
        with h5py.File(path, "r", locking=False) as file:
            sizes: dict[str, int] = {}
            file.visititems(
                lambda name, item: sizes.update({name: item.nbytes} if isinstance(item, h5py.Dataset) else {})
            )
            return _gather(path, sizes, lambda name: file[name][()], given, key)
    except OSError as error:
        raise InputError(f"{path} is cut off, damaged or not an HDF5 file: {error}") from error


def read_npz(path: Path, given: ColumnNames | None, key: str) -> Raw:
    try:
        with ZipFile(path) as archive, np.load(path, allow_pickle=False) as file:
            sizes = {entry.filename.removesuffix(".npy"): entry.file_size for entry in archive.infolist()}
            return _gather(path, sizes, file.__getitem__, given, key)
    except (OSError, EOFError, ValueError, BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is cut off, damaged or not an NPZ file of plain arrays: {error}") from error


def _gather(
    path: Path, sizes: Mapping[str, int], read: Callable[[str], np.ndarray], given: ColumnNames | None, key: str
) -> Raw:
    if "discrete_action" in sizes and read("discrete_action"):  # d3rlpy's mark
        raise InputError(f"{path} has discrete actions. Only continuous actions work.")
    fields = locate(path, sizes, given, key, numbered=False)
    require_memory(path, sum(sizes[name] for names in fields.values() for name in names))
    columns = {}
    for field, names in fields.items():
        parts = [np.atleast_1d(read(name)) for name in names]
        if len({len(part) for part in parts}) > 1:
            raise InputError(f"{path}: {', '.join(names)} differ in length.")
        columns[field] = parts[0] if len(parts) == 1 else np.column_stack(parts)
    return Raw(str(path), columns)
