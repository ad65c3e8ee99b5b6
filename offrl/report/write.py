"""A whole report: the status of every run, the table in each format, and a figure for each dataset."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from joblib import Parallel, delayed

from offrl.errors import InputError
from offrl.files import digest, write_text
from offrl.report.figures import DRAWN, draw
from offrl.report.runs import Run, arrange, find_runs
from offrl.report.table import Table, as_csv, as_text

STATUS_HEADER = ("run", "status", "updates", "of", "problem")


def report(root: Path, out: Path) -> str:
    """Write the files under `out`, and return the text for the terminal."""
    runs = find_runs(root)
    statuses = [
        [str(run.path.relative_to(root)), run.status, *map(run.result.get, ("steps", "planned_steps", "error"))]
        for run in runs
    ]
    counts = ", ".join(f"{count} {status}" for status, count in Counter(run.status for run in runs).most_common())
    arranged = arrange(runs)
    table = Table(arranged)
    files = {
        "table.txt": table.text(),
        "table.md": table.markdown(),
        "table.tex": table.latex(),
        "table.csv": table.csv(),
    }
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, text in (files | {"runs.csv": as_csv(STATUS_HEADER, statuses)}).items():
            write_text(out / name, text)
    except OSError as error:
        raise InputError(f"Cannot write the report: {error}. Choose another folder with --out.") from error
    Parallel(-1 if len(arranged) > 4 else 1, "multiprocessing")(
        delayed(_figure)(row, cells, out) for row, cells in arranged.items()
    )
    return f"{as_text(STATUS_HEADER, statuses)}\n\n{counts}\n\n{files['table.txt']}\nTables and figures: {out}"


def _figure(row: str, cells: Mapping[str, Sequence[Run]], out: Path) -> None:
    finished = {
        column: [run.curves(DRAWN) for run in runs if run.status == "finished"] for column, runs in cells.items()
    }
    if methods := {column: curves for column, curves in finished.items() if curves}:
        name = re.sub(r"[^\w-]+", "-", row)[:100]
        draw(methods, row, out / f"{name}-{digest(row)[:6]}.png")
