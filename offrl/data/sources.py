"""From a dataset's settings to its raw columns."""

from offrl.data import d4rl, generated
from offrl.data.arrays import read_hdf5, read_npz
from offrl.data.raw import Raw
from offrl.data.settings import (
    D4RLDataset,
    DatasetSettings,
    FileDataset,
    GeneratedDataset,
    MinariDataset,
    MinariIdDataset,
)
from offrl.envs.settings import EnvSettings
from offrl.errors import InputError


def read(settings: DatasetSettings, env: EnvSettings, key: str) -> Raw:
    """`key` is the settings' name in the config, for messages."""
    match settings:
        case D4RLDataset():
            return read_hdf5(d4rl.fetch(settings, env.name), None, key)
        case GeneratedDataset():
            return read_npz(generated.fetch(settings, env.name), None, key)
        case MinariDataset() | MinariIdDataset():
            from offrl.data.minari import read_minari

            return read_minari(settings.minari_id(env.name), env)
        case FileDataset():
            return _read_file(settings, key)
    raise TypeError(f"No reader for {type(settings).__name__}")


def _read_file(settings: FileDataset, key: str) -> Raw:
    path = settings.path.expanduser()
    if not path.is_file():
        raise InputError(f"{key}.path: there is no file at {path.absolute()}.")
    match path.suffix.lower():
        case ".hdf5" | ".h5" | ".hdf":
            return read_hdf5(path, settings.columns, key)
        case ".npz":
            return read_npz(path, settings.columns, key)
        case ".csv" | ".tsv" | ".txt" | ".parquet":
            from offrl.data.tables import read_table

            return read_table(path, settings, key)
    raise InputError(f"{path}: the formats are .hdf5, .h5, .npz, .csv, .tsv and .parquet. Pickles are never read.")
