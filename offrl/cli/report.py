"""The status of the runs under a folder, and their tables and figures."""

import argparse
import signal
from pathlib import Path

from offrl.cli.exits import plain_exits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path, help="a folder that holds runs, at any depth")
    parser.add_argument("--out", type=Path, help="where the files go (default: DIR/report)")
    arguments = parser.parse_args()
    from offrl.report.write import report

    with plain_exits():
        text = report(arguments.dir, arguments.out or arguments.dir / "report")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # A reader such as `head` may leave before the end.
    print(text)
