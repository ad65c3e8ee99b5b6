"""Copy finished runs into a folder small enough to commit: result.json, and the evaluations' rows of metrics.csv."""

import argparse
import csv
from pathlib import Path

from offrl.report.runs import find_runs
from offrl.run.directory import RunDirectory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("results", type=Path)
    arguments = parser.parse_args()
    for run in (run for run in find_runs(arguments.runs) if run.status == "finished"):
        with RunDirectory(run.path).metrics.open(newline="") as file:
            rows = [
                {name: float(f"{float(value):.7g}") for name, value in row.items() if value}
                for row in csv.DictReader(file)
            ]
        kept = RunDirectory(arguments.results.joinpath(*run.path.resolve().parts[-2:]))
        kept.path.mkdir(parents=True, exist_ok=True)
        kept.write_result(run.result)
        kept.write_metrics([row for row in rows if any(name.startswith("eval/") for name in row)])


if __name__ == "__main__":
    main()
