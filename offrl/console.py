"""What commands print. Their work goes on if a reader such as `head` leaves."""

import os
import sys
from typing import TextIO


def say(answer: object) -> None:
    """Print a command's answer."""
    _print(answer, sys.stdout)


def remark(news: object) -> None:
    """Print progress or trouble."""
    _print(news, sys.stderr)


def _print(text: object, stream: TextIO) -> None:
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
