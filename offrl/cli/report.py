"""The status of the runs under a folder, and their tables and figures."""

import argparse
from pathlib import Path

from offrl.cli.exits import plain_exits
from offrl.console import say


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path, help="a folder that holds runs, at any depth")
    parser.add_argument("--out", type=Path, help="where the files go (default: DIR/report)")
    arguments = parser.parse_args()
    from offrl.report.write import report

    with plain_exits():
        say(report(arguments.dir, arguments.out or arguments.dir / "report"))
