"""Reading CSV and Parquet files."""

import glob
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from offrl.data.names import locate
from offrl.data.raw import FLAGS, Raw, require_memory
from offrl.data.settings import FileDataset
from offrl.errors import InputError

CSV_OPTIONS: dict[str, Any] = {
    "header": True,
    "all_varchar": True,  # Cells are converted below, where a fault can be traced to its row.
    "na_values": ["", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"],
    "null_padding": True,  # For lines of spaces
    "comment": "",  # Or a row that starts with #N/A could be taken for one
    "hive_partitioning": False,
}


def read_table(path: Path, settings: FileDataset, key: str) -> Raw:
    pattern = glob.escape(str(path))
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            database.execute("SET enable_progress_bar = false")
            if path.suffix.lower() == ".parquet":
                table = database.read_parquet(pattern, hive_partitioning=False)
                require_memory(path, 4 * len(table) * len(table.columns))
            else:
                require_memory(path, path.stat().st_size / 2)
                table = database.read_csv(pattern, **CSV_OPTIONS)
            return _gather(path, table, settings, key)
    except duckdb.Error as error:
        reason = str(error).split("Possible")[0].split("The search space")[0].strip()
        raise InputError(f"{path} is cut off, is not UTF-8, or mixes separators or line ends: {reason}") from error


def _gather(path: Path, table: duckdb.DuckDBPyRelation, settings: FileDataset, key: str) -> Raw:
    types = dict(zip(table.columns, (kind.id for kind in table.types), strict=True))
    fields = locate(path, types, settings.columns, key, numbered=True)
    if not fields.keys() & {"truncated", "episode"} and settings.columns.truncated is not False:
        raise InputError(
            f"{path}: found no truncated flag and no episode column, so episodes could run together. Name one with "
            f"{key}.columns.truncated=... or {key}.columns.episode=..., or set {key}.columns.truncated=false."
        )
    cells = {name: _cell(name, types[name]) for names in fields.values() for name in names}
    table = table.filter(" OR ".join(f"{cell} IS NOT NULL" for cell in cells.values()))  # Skips empty rows.
    values = {
        (field, name): _value(field, cells[name], types[name], settings.decimal)
        for field, names in fields.items()
        for name in names
    }
    # An empty cell and one that is not a number both come back masked, and must not be taken for each other.
    unread = " ".join(
        f"WHEN {cells[name]} IS NOT NULL AND {sql} IS NULL THEN {i}"
        for i, ((_, name), sql) in enumerate(values.items())
    )
    selected = [f"{sql} AS c{i}" for i, sql in enumerate(values.values())]
    arrays = table.project(", ".join([*selected, f"CASE {unread} ELSE -1 END AS unread"])).fetchnumpy()
    if (faulty := np.asarray(arrays["unread"]) >= 0).any():
        row = int(faulty.argmax())
        field, name = list(values)[arrays["unread"][row]]
        [(text,)] = table.project(cells[name]).limit(1, row).fetchall()
        hint = (
            f" For decimal commas set {key}.decimal=comma, else {key}.decimal=point." if {*",."} & {*str(text)} else ""
        )
        raise InputError(
            f"{path}: {name} in row {row} (counted from 0) is {text!r}, which is no value for {field}.{hint}"
        )
    columns = {}
    for field in fields:
        parts = [arrays.pop(f"c{i}") for i, (owner, _) in enumerate(values) if owner == field]
        columns[field] = _join(path, field, parts)
    return Raw(str(path), columns)


def _cell(name: str, kind: str) -> str:
    quoted = '"' + name.replace('"', '""') + '"'
    return f"nullif(trim({quoted}), '')" if kind == "varchar" else quoted


def _value(field: str, cell: str, kind: str, decimal: str) -> str:
    if field == "episode":
        return f"CASE WHEN {cell} IS NOT NULL THEN hash({cell}) END"
    if kind in ("list", "array"):
        return f"TRY_CAST({cell} AS FLOAT[])"
    text = f"translate({cell}, ',.', '.,')" if kind == "varchar" and decimal == "comma" else cell
    if field in FLAGS:
        return f"coalesce(TRY_CAST({text} AS FLOAT), TRY_CAST({cell} AS BOOLEAN)::FLOAT)"
    return (
        f"coalesce(TRY_CAST({text} AS FLOAT), CASE lower({cell}::VARCHAR) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END)"
    )


def _join(path: Path, field: str, parts: list) -> np.ndarray:
    if field == "episode":
        if (empty := np.ma.getmaskarray(parts[0])).any():
            raise InputError(f"{path}: episode in row {empty.argmax()} (counted from 0) is empty.")
        return np.asarray(parts[0])
    try:
        return np.column_stack(
            [np.ma.filled(np.ma.stack(part) if part.dtype == object else part, np.nan) for part in parts]
        )
    except ValueError:
        raise InputError(f"{path}: the lists in {field} differ in length.") from None
